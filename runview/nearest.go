package runview

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/lockstep/lockstep/internal/runfolder"
)

// suggestion ends a message about a name that is not among the candidates.
func suggestion(name string, candidates []string) string {
	if len(candidates) == 0 {
		return "; the run has none"
	}
	return fmt.Sprintf("; did you mean %q?", nearest(name, candidates))
}

// nearest ignores case, and prefers a candidate that contains name, as people leave scopes out.
func nearest(name string, candidates []string) string {
	name = strings.ToLower(name)
	containing := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
		return !strings.Contains(strings.ToLower(c), name)
	})
	if len(containing) > 0 {
		candidates = containing
	}
	distance := func(c string) int {
		c = strings.ToLower(c)
		unscoped := c[strings.LastIndex(c, "/")+1:]
		return min(levenshtein.ComputeDistance(name, c), levenshtein.ComputeDistance(name, unscoped)+1)
	}
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// nearestRun finds the run that a wrong path was likely meant for: the one that it lies in, the last
// one inside it, or one with a similar name beside it or under runs.
func nearestRun(path string) (string, bool) {
	parent, name := filepath.Dir(filepath.Clean(path)), filepath.Base(path)
	if runfolder.Is(parent) && parent != filepath.Clean(path) {
		return parent, true
	}
	if inside := runsIn(path); len(inside) > 0 {
		return filepath.Join(path, inside[len(inside)-1]), true
	}
	for _, folder := range []string{parent, filepath.Join(parent, "runs")} {
		beside := slices.DeleteFunc(runsIn(folder), func(run string) bool { return folder == parent && run == name })
		if len(beside) > 0 {
			return filepath.Join(folder, nearest(name, beside)), true
		}
	}
	return "", false
}

// runsIn returns the sorted names of the runs in a folder. One that cannot be read has none to suggest.
func runsIn(folder string) []string {
	entries, _ := os.ReadDir(folder)
	var names []string
	for _, entry := range entries {
		if runfolder.Is(filepath.Join(folder, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}
