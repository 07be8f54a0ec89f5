package compat_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/train"
)

// asCommand makes the test binary the lockstep command, with the extensions that the stored runs need.
const asCommand = "COMPAT_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		lockstep.Main(probeProgram, lockstep.Model(scaledKind), lockstep.Model(train.KindOf(visitsKind)))
	}
	os.Exit(m.Run())
}

// A user works in a copy of a format's folder.
type user struct{ testbed.Folder }

func newUser(t *testing.T, format string) user {
	folder := testbed.NewFolder(t).With(asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	require.NoError(t, os.CopyFS(folder.Path, os.DirFS("testdata/"+format)))
	return user{folder}
}

func (u user) start(args ...string) *testbed.Process {
	u.T.Helper()
	self, err := os.Executable()
	require.NoError(u.T, err)
	return u.Start(self, args...)
}

// run returns the output of a command that users rely on to succeed.
func (u user) run(args ...string) []string {
	u.T.Helper()
	o := u.start(args...).Wait()
	require.Zerof(u.T, o.Status, "THIS BREAKS USERS: lockstep %v fails:\n%s", args, o.Stderr)
	return o.Lines
}
