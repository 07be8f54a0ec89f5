// Package lockstep is the command line of Lockstep, which trains a model on
// many CPU workers and gives the same bits whoever does the work.
package lockstep

import (
	"os"

	"github.com/lockstep/lockstep/internal/cli"
)

// Main runs the command that os.Args names, and exits with its status.
//
// The train command starts its workers by running the current binary again, so
// whatever a program does before it calls Main, each worker does too.
func Main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
