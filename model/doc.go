// Package model defines your own kinds of model.
//
// A [Kind] has a name, keys for the job file, and a function that builds a [Network] from a
// [Blueprint] of the data. The network may bring its own [Task]: a loss, metrics and
// predictions. The readers, epochs, validation, optimisers and commands stay Lockstep's.
//
// To train a kind, give train.KindOf(kind) to lockstep.Model. To use the result in a service,
// give the kind to serve.Load. This package links no network code and no database, so keep
// your kind in a package of its own that both programs import.
//
// Every function of a network and its task may be called on many goroutines at once, and must
// change nothing but the tape and its results. The tape's operations give the same bits on
// every CPU. For loops of your own, follow [github.com/lockstep/lockstep/tensor/portable].
package model
