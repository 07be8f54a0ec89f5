package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// invocation matches the arguments of lockstep in a line of shell.
var invocation = regexp.MustCompile(`lockstep ([^|>#)&;\n]+)`)

func TestEveryCommandHasAnExampleAndEveryExampleParses(t *testing.T) {
	newRoot := func() *cobra.Command { return Extensions{}.rootCommand(io.Discard, io.Discard) }
	commands := []*cobra.Command{newRoot()}
	for i := 0; i < len(commands); i++ {
		command := commands[i]
		commands = append(commands, command.Commands()...)
		assert.Contains(t, command.Example, command.CommandPath())
		for _, example := range invocation.FindAllStringSubmatch(command.Example, -1) {
			called, args, err := newRoot().Find(strings.Fields(strings.ReplaceAll(example[1], "'", "")))
			require.NoError(t, err, example[0])
			require.NoError(t, called.ParseFlags(args), example[0])
			assert.NoError(t, called.ValidateArgs(called.Flags().Args()), example[0])
		}
	}
	assert.Greater(t, len(commands), 15)
}
