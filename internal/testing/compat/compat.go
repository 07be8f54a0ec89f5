// Package compat holds what users rely on against the lists in its testdata folder: flags, job keys,
// events, output, routes, and the runs that earlier releases stored. Only tests import it.
package compat

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// addVariable, if set, has Pin append new lines to its lists. Nothing ever removes one.
const addVariable = "COMPAT_ADD"

// Pin compares lines with the list of that name in testdata. Order, repeats and # comments do not count.
func Pin(t testing.TB, name string, lines []string) {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "testdata", name)
	list, err := os.ReadFile(path)
	require.NoError(t, err)
	promised := slices.DeleteFunc(strings.Split(string(list), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	lost, added := without(promised, lines), without(lines, promised)
	switch {
	case lost != "":
		t.Errorf("THIS BREAKS USERS. A release has promised these lines of internal/testing/compat/testdata/%s, "+
			"which no longer hold. Mend the code, not the list.\n\n%s\nNew in this build:\n\n%s", name, lost, added)
	case added != "" && os.Getenv(addVariable) != "":
		require.NoError(t, os.WriteFile(path, append(list, added...), 0o666))
	case added != "":
		t.Errorf("Please add these lines to internal/testing/compat/testdata/%s, by hand or by testing with %s=1. "+
			"Once released, they are kept.\n\n%s", name, addVariable, added)
	}
}

// without returns, as sorted text, the lines that are not among others.
func without(lines, others []string) string {
	var text strings.Builder
	for _, line := range slices.Compact(slices.Sorted(slices.Values(lines))) {
		if !slices.Contains(others, line) {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}
