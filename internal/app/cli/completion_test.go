package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheShellIsOfferedWhatFitsEachPlace(t *testing.T) {
	const (
		files   = cobra.ShellCompDirectiveDefault
		folders = cobra.ShellCompDirectiveFilterDirs
		endings = cobra.ShellCompDirectiveFilterFileExt
		words   = cobra.ShellCompDirectiveNoFileComp
	)
	for _, c := range []struct {
		typed, offered string
		kind           cobra.ShellCompDirective
	}{
		{"train ", "toml", endings},
		{"train job.toml ", "", words},
		{"train --run ", "", folders},
		{"train --data ", "", files},
		{"train --workers ", "", words},
		{"train --set loss.", "loss.balance= loss.class_weights=", words | cobra.ShellCompDirectiveNoSpace},
		{"train --set data.train=", "", files},
		{"coordinator --run new ", "toml", endings},
		{"worker ", "", words},
		{"worker --log-format ", "text json", words},
		{"status ", "", folders},
		{"compare a b c ", "", folders},
		{"summaries run ", "", words},
		{"summaries run --format ", "table csv json", words},
		{"export run --format ", "huggingface npz safetensors tensorboard", words},
		{"export run -o ", "", files},
		{"predict ", "", files},
		{"eval run ", "", files},
		{"matmul a.npy ", "npy", endings},
		{"matmul --reduce ", "concat sum mean", words},
	} {
		var out strings.Builder
		require.Zero(t, Run(strings.Split(cobra.ShellCompNoDescRequestCmd+" "+c.typed, " "), &out, io.Discard))
		assert.Equal(t, strings.Fields(fmt.Sprintf("%s :%d", c.offered, c.kind)), strings.Fields(out.String()), c.typed)
	}
}

func TestTheKeysOfferedAreThoseOfTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/job-file.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n## Keys\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var keys []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.]+)`").FindAllStringSubmatch(section, -1) {
		keys = append(keys, row[1])
	}
	assert.ElementsMatch(t, keys, trainingKeys)
}

func TestEachShellGetsAScriptAndAnUnknownOneAnError(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		var out strings.Builder
		assert.Zero(t, Run([]string{"completion", shell}, &out, io.Discard))
		assert.Regexp(t, "# "+shell+" completion .*for lockstep", out.String())
	}
	var message strings.Builder
	assert.Equal(t, statusBadInput, Run([]string{"completion", "csh"}, io.Discard, &message))
	assert.Contains(t, message.String(), "csh")
}
