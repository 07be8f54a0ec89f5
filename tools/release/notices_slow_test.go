//go:build slow

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlowNoticesCoverWhatEachPlatformLinks(t *testing.T) {
	for _, goos := range []string{"linux", "darwin", "windows"} {
		text, err := target{"../..", goos, "amd64"}.notices()
		require.NoError(t, err)
		notices := string(text)
		for path := range credits {
			assert.Contains(t, notices, "======== "+path+"\n", "a credit for what is no longer linked")
		}
		for _, want := range []string{
			"======== Go go1.", "Leon Sorokin", "Alpaydin", "SIL OPEN FONT LICENSE", "Bigelow & Holmes",
			"The FreeType Project LICENSE", "Mozilla Public License", ": NOTICE.txt", ": PATENTS",
		} {
			assert.Contains(t, notices, want, goos)
		}
		assert.NotContains(t, notices, "stretchr/testify")
		assert.Equal(t, goos == "windows", strings.Contains(notices, "mousetrap"), "cobra links it on Windows alone")
	}
}
