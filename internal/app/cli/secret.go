package cli

import (
	"crypto/rand"
	"fmt"

	"github.com/spf13/cobra"
)

func secretCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "secret",
		Short: "Print a new secret, for a run on several machines",
		Long: `Print a new secret. A run on several machines needs one, to keep strangers out
and to encrypt its traffic. Give the same secret to the coordinator and to every
worker: in LOCKSTEP_SECRET, or in a file that LOCKSTEP_SECRET_FILE names.`,
		Example: `  (umask 077; lockstep secret > secret.txt)
  export LOCKSTEP_SECRET_FILE=$PWD/secret.txt`,
		Args: arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), rand.Text())
			return err
		},
	}
}
