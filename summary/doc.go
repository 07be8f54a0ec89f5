// Package summary records named values, such as a loss, at each step of a run.
//
// Code writes scalars, histograms, text and small tensors through a [Scope], which prefixes names the way
// TensorFlow's name scopes do. A replica finds its scope in its context, and a plain program gets one from
// Record of package store's Writer. Beneath both, a [Recorder] collects the records of one call, and
// [Combine] turns all records of a step into one [Point] for each tag.
//
// A summary is kept on replica 0 alone, and allocates nothing on the others, unless it asks for
// [LastReplica], [Sum] or [Mean]. No value's bits depend on the CPU, or on which worker hosted a replica.
//
// # Tags
//
// A tag is the scopes and the name, cleaned by [CleanTag] and joined by slashes. A name that a call has
// already used in that scope, compared without case, gains _1, _2 and so on. The count starts afresh with
// each call, and includes summaries that are not due, so a summary has the same tag at every step and after
// a restart. Each choice of replicas counts by itself, so what replica 0 alone records never shifts the
// tag of a mean. Two summaries that still end in one tag are an error.
package summary
