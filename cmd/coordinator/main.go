// Command coordinator is "lockstep coordinator" as a program of its own.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/app/cli"
)

func main() {
	os.Exit(cli.RunAlone("coordinator", os.Args[1:], os.Stdout, os.Stderr))
}
