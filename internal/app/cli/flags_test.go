package cli

import (
	"io"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/internal/testing/compat"
)

func TestCommandsKeepTheirFlags(t *testing.T) {
	var lines []string
	commands := []*cobra.Command{Extensions{}.rootCommand(io.Discard, io.Discard)}
	for i := 0; i < len(commands); i++ {
		command := commands[i]
		commands = append(commands, command.Commands()...)
		lines = append(lines, command.CommandPath())
		command.InitDefaultVersionFlag()
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Hidden { // between train and its own workers
				return
			}
			line := command.CommandPath() + " --" + flag.Name
			if flag.Shorthand != "" {
				lines = append(lines, line+" is -"+flag.Shorthand)
			}
			if line += " " + flag.Value.Type(); flag.DefValue != "" {
				line += " = " + flag.DefValue
			}
			lines = append(lines, line)
		})
	}
	compat.Pin(t, "flags.txt", lines)
}
