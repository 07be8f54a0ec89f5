package testbed

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Folder is an empty working folder, outside the checkout, to run programs in.
type Folder struct {
	T          *testing.T
	Path       string
	Env        []string
	Attributes *syscall.SysProcAttr // of the programs
	// Limit takes the place of HangLimit for programs that may need longer.
	Limit time.Duration
}

// NewFolder returns a Folder whose programs inherit no secret.
func NewFolder(t *testing.T) Folder {
	return Folder{T: t, Path: t.TempDir(), Env: []string{"LOCKSTEP_SECRET=", "LOCKSTEP_SECRET_FILE="}}
}

// With returns the same folder, with more variables in the environment.
func (f Folder) With(env ...string) Folder {
	f.Env = slices.Concat(f.Env, env)
	return f
}

// Write makes a file in the folder.
func (f Folder) Write(name, content string) {
	f.T.Helper()
	path := filepath.Join(f.Path, name)
	require.NoError(f.T, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(f.T, os.WriteFile(path, []byte(content), 0o666))
}
