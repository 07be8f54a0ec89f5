// Package runoptions tells a coordinator what its public Config has no place for. The options travel in the context of its Run.
package runoptions

import "context"

// Options are set by this module's own callers. The zero value suits any program.
type Options struct {
	// These are as in the planner's Config.
	NoSpares, InProcess, AwaitUploads, RollBack bool
	// ExchangeRemedy says what would shorten the exchange beside the computing, in the job's own keys.
	ExchangeRemedy string
	// ReplicasKey is the job's key for its replicas.
	ReplicasKey string
}

type key struct{}

// With has a coordinator that runs under ctx use the options.
func With(ctx context.Context, options Options) context.Context {
	return context.WithValue(ctx, key{}, options)
}

// Of returns the options of a context.
func Of(ctx context.Context) Options {
	options, _ := ctx.Value(key{}).(Options)
	return options
}
