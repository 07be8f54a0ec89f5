package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// packageAmong returns the package "used" of a module with these files, each of which holds its own name.
func packageAmong(t *testing.T, names ...string) linkedPackage {
	files := fstest.MapFS{"used/code.go": {}}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte("text of " + name)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return linkedPackage{
		ImportPath: "example.com/m/used",
		Dir:        filepath.Join(dir, "used"),
		Module:     &linkedModule{Path: "example.com/m", Version: "v1.0.0", Dir: dir},
	}
}

func TestNoticesHoldWhatCoversALinkedPackageOnce(t *testing.T) {
	p := packageAmong(t, "License.txt", "PATENTS", "used/NOTICE", "used/license.go", "unused/LICENSE")
	notices, err := noticesOf([]linkedPackage{p, p})
	require.NoError(t, err)
	assert.Equal(t, preface+`
======== example.com/m v1.0.0: License.txt

text of License.txt

======== example.com/m v1.0.0: PATENTS

text of PATENTS

======== example.com/m v1.0.0: used/NOTICE

text of used/NOTICE
`, string(notices))
}

func TestAModuleWithoutALicenceStopsTheRelease(t *testing.T) {
	_, err := noticesOf([]linkedPackage{packageAmong(t, "NOTICE", "unused/LICENSE")})
	assert.ErrorContains(t, err, "example.com/m has no licence")
}

func TestAnEmbeddedFileWithoutACreditStopsTheRelease(t *testing.T) {
	p := packageAmong(t)
	p.Module.Main, p.EmbedFiles = true, []string{"photo.png"}
	_, err := noticesOf([]linkedPackage{p})
	assert.ErrorContains(t, err, "embeds photo.png")
}
