// Command worker is "lockstep worker" as a program of its own.
package main

import (
	"os"

	"github.com/lockstep/lockstep/internal/app/cli"
)

func main() {
	os.Exit(cli.RunAlone("worker", os.Args[1:], os.Stdout, os.Stderr))
}
