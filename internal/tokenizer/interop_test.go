//go:build slow

package tokenizer

import (
	"testing"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func TestInteropIDsAreThoseOfTheInstalledLibrary(t *testing.T) {
	folder := testbed.NewFolder(t)
	folder.RunInterop("internal/tokenizer/testdata/generate.py", ".", "4000", "10000")
	checkRecord(t, folder.Path)
}
