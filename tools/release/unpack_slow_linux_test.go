//go:build slow

package main

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func hostArchive(t *testing.T) string {
	t.Helper()
	found, err := filepath.Glob(testbed.Path("dist/lockstep_*_linux_" + runtime.GOARCH + ".tar.gz"))
	require.NoError(t, err)
	require.Len(t, found, 1, "run make dist first")
	return found[0]
}

func TestDistUnpacksToAStaticProgramThatTrains(t *testing.T) {
	packed, dir := hostArchive(t), t.TempDir()
	all, err := filepath.Glob(testbed.Path("dist/lockstep_*"))
	require.NoError(t, err)
	checked := run(t, testbed.Path("dist"), nil, "sha256sum", "--check", "--strict", checksumsName)
	assert.Len(t, strings.Split(checked, "\n"), len(all))

	run(t, dir, nil, "tar", "-xzf", packed)
	folder := filepath.Join(dir, strings.TrimSuffix(filepath.Base(packed), ".tar.gz"))
	assert.FileExists(t, filepath.Join(folder, "README.md"))
	assert.FileExists(t, filepath.Join(folder, "NOTICES.txt"))

	program := filepath.Join(folder, "lockstep")
	binary, err := elf.Open(program)
	require.NoError(t, err)
	defer func() { assert.NoError(t, binary.Close()) }()
	for _, segment := range binary.Progs {
		assert.NotContains(t, []elf.ProgType{elf.PT_INTERP, elf.PT_DYNAMIC}, segment.Type)
	}
	_, err = binary.Symbols()
	assert.ErrorIs(t, err, elf.ErrNoSymbols)

	assertVersion(t, program, run(t, ".", nil, "git", "rev-parse", "HEAD"))
	assertTrains(t, program)
}

func TestDistGivesTheSameBytesAgainUnderOtherSettings(t *testing.T) {
	packed, out := hostArchive(t), t.TempDir()
	t.Setenv("TZ", "Asia/Tokyo")
	t.Setenv("GOAMD64", "v3")
	t.Setenv("GOFLAGS", "-tags=other")
	require.NoError(t, release(testbed.Path("."), out, []string{"linux/" + runtime.GOARCH}))
	again, err := os.ReadFile(filepath.Join(out, checksumsName))
	require.NoError(t, err)
	first, err := os.ReadFile(filepath.Join(filepath.Dir(packed), checksumsName))
	require.NoError(t, err)
	assert.Contains(t, string(first), string(again))
}
