//go:build slow

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestSlowAPIDiffFailsOnBreaksAlone(t *testing.T) {
	testbed.Need(t, "git", "bash")
	dir := t.TempDir()
	write := func(name, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	write("go.mod", "module example.com/m\ngo 1.26\n")
	write("a/a.go", "package a\nconst Max = 1\nfunc F() {}")
	write("b/b.go", "package b\nfunc F() {}")
	write("internal/c/c.go", "package c\nfunc F() {}")
	write("cmd/d/d.go", "package main\nfunc F() {}\nfunc main() {}")
	run(t, dir, plainGit, "git", "init")
	run(t, dir, plainGit, "git", "add", "--all")
	run(t, dir, plainGit, "git", "commit", "--message", "The base")
	apidiff := func(base string) (string, error) {
		command := exec.Command(testbed.Path("tools/apidiff.sh"), base)
		command.Dir = dir
		out, err := command.CombinedOutput()
		return string(out), err
	}

	write("a/more.go", "package a\nfunc G() {}")
	write("e/e.go", "package e")
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "internal")))
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "cmd")))
	out, err := apidiff("HEAD")
	assert.NoError(t, err, out)

	out, err = apidiff("absent")
	assert.Error(t, err, out)

	require.NoError(t, os.Rename(filepath.Join(dir, "b"), filepath.Join(dir, "renamed")))
	out, err = apidiff("HEAD")
	assert.Error(t, err)
	assert.Contains(t, out, "example.com/m/b: the package is gone")

	require.NoError(t, os.Rename(filepath.Join(dir, "renamed"), filepath.Join(dir, "b")))
	write("a/a.go", "package a\nconst Max = 2\nfunc F(int) {}")
	out, err = apidiff("HEAD")
	assert.Error(t, err)
	assert.Contains(t, out, "F: changed from func() to func(int)")
	assert.Contains(t, out, "Max: value changed")
}
