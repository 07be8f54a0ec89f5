// Package pb is the code generated from lockstep.proto.
package pb

//go:generate go tool -modfile=../../../../tools/pinned/go.mod buf generate
