package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// RequireFailsWhenAltered shows that a replay can fail. It changes one field of
// every case in a file, or drops the error that the case expects, runs the named
// test of this binary on the result, and requires that every case fails.
func RequireFailsWhenAltered(t *testing.T, test, file, field string) {
	t.Helper()
	text, err := recorded.ReadFile("cases/" + file + ".jsonl")
	require.NoError(t, err)
	var changed bytes.Buffer
	cases := 0
	for line := range bytes.Lines(text) {
		var c map[string]any
		require.NoError(t, json.Unmarshal(line, &c))
		if answer, ok := c[field]; ok {
			c[field] = altered(answer)
		} else {
			delete(c, "error")
		}
		require.NoError(t, json.NewEncoder(&changed).Encode(c))
		cases++
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, file+".jsonl"), changed.Bytes(), 0o600))

	binary, err := os.Executable()
	require.NoError(t, err)
	replay := exec.CommandContext(t.Context(), binary, "-test.run=^"+test+"$")
	replay.Env = append(os.Environ(), DirVariable+"="+dir)
	output, err := replay.CombinedOutput()
	if errors.Is(err, syscall.ENOEXEC) {
		t.Skip("an emulated test binary cannot start itself")
	}
	require.Error(t, err)
	require.Equal(t, cases, strings.Count(string(output), "--- FAIL: "+test+"/"))
}

// altered makes the smallest change that it can to an answer.
func altered(answer any) any {
	switch v := answer.(type) {
	case bool:
		return !v
	case float64:
		return v + 1
	case string:
		return v + "x"
	case []any:
		if len(v) == 0 {
			return []any{1}
		}
		v[len(v)-1] = altered(v[len(v)-1])
		return v
	case map[string]any:
		part := "shape"
		if data, _ := v["data"].([]any); len(data) > 0 {
			part = "data"
		}
		v[part] = altered(v[part])
		return v
	default:
		return 1
	}
}
