// Package conformance replays answers recorded from TensorFlow 2.19.1. Only
// tests import it.
//
// Each file in cases/ holds one JSON case a line, written by generate.py. A
// case has "want" or "error": true, and every value is exact. To try a larger
// recording, run generate.py and name its folder, or a folder that holds it as
// cases/, in LOCKSTEP_CONFORMANCE_DIR. Give an absolute path, since each
// package's tests run in that package's folder.
package conformance

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// DirVariable is the environment variable that names another recording.
const DirVariable = "LOCKSTEP_CONFORMANCE_DIR"

//go:embed cases/*.jsonl
var recorded embed.FS

// Replay decodes each line of file+".jsonl" into a C, and checks it in a
// subtest named after the line. A field that C lacks fails the test, and so
// does a missing or empty file.
func Replay[C any](t *testing.T, file string, check func(t *testing.T, c C)) {
	t.Helper()
	text, err := read(file + ".jsonl")
	require.NoError(t, err)
	require.NotEmptyf(t, bytes.TrimSpace(text), "%s.jsonl holds no case", file)
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		t.Run(fmt.Sprintf("%s.jsonl:%d", file, i+1), func(t *testing.T) {
			var c C
			require.NoError(t, decode(line, &c))
			check(t, c)
		})
	}
}

func read(name string) ([]byte, error) {
	dir := os.Getenv(DirVariable)
	if dir == "" {
		return recorded.ReadFile("cases/" + name)
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return os.ReadFile(filepath.Join(dir, "cases", name))
	}
	return text, err
}

// decode reads exactly one JSON value, with no unknown field.
func decode[V any](text []byte, into *V) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the case")
	}
	return nil
}
