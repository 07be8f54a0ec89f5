// Package summary records named values, such as a loss, at each step of a run.
//
// Code writes through a [Scope], which prefixes names the way TensorFlow's name scopes do. A [Recorder]
// hands out the scope for one call of a program and collects what was written, and [Combine] turns all
// records of a step into one [Point] for each tag.
//
// Summaries are kept on replica 0 alone. On the others a scope records nothing and allocates nothing.
//
// A tag is the scopes and the name, cleaned by [CleanTag] and joined by slashes. A tag that a call has
// already used, compared without case, gains _1, _2 and so on. The count starts afresh with each call,
// so a summary has the same tag at every step, on every worker and after a restart.
package summary
