package report

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATerminalShowsControlCharactersAndAPipeGetsThem(t *testing.T) {
	const text = "a\x1b[2J\tb\r\n\u009b\u202e👩\u200d🔬"
	for terminal, want := range map[bool]string{false: text, true: "a\\x1b[2J\tb\n\\u009b\\u202e👩\u200d🔬\n"} {
		var out strings.Builder
		prose := &Prose{out: &out, terminal: terminal}
		_, err := io.WriteString(prose, text)
		require.NoError(t, err)
		prose.End()
		prose.End()
		assert.Equal(t, want, out.String())
	}
}
