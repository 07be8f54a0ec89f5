//go:build slow

package lockstep_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fusingTargets are those for which Go compiles x*y+z to one instruction, which rounds once.
var fusingTargets = map[string][]string{
	"arm64":    {"GOARCH=arm64"},
	"amd64-v3": {"GOARCH=amd64", "GOAMD64=v3"},
}

var fusedInstruction = regexp.MustCompile(`\((.+):(\d+)\)\tV?FN?M(?:ADD|SUB)`)

func goOutput(t *testing.T, module string, env []string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Env = module, slices.Concat(os.Environ(), env, []string{"GOOS=linux", "CGO_ENABLED=0"})
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output[max(0, len(output)-2000):])
	return string(output)
}

// unwrittenFusions returns the lines of a module, outside bench, that compile to a fused multiply-add without calling math.FMA.
func unwrittenFusions(t *testing.T, module string, env []string) (places []string) {
	t.Helper()
	packages := slices.DeleteFunc(strings.Fields(goOutput(t, module, env, "list", "./...")),
		func(path string) bool { return strings.Contains(path+"/", "/lockstep/bench/") })
	assembly := goOutput(t, module, env, append([]string{"build", "-o", os.DevNull, "-gcflags=-S"}, packages...)...)
	require.Positive(t, strings.Count(assembly, "STEXT"), "the compiler printed no assembly")
	for instruction := range strings.Lines(assembly) {
		// There are millions of lines, and the regular expression is slow.
		if !strings.Contains(instruction, "MADD") && !strings.Contains(instruction, "MSUB") {
			continue
		}
		match := fusedInstruction.FindStringSubmatch(instruction)
		if match == nil {
			continue
		}
		source, err := os.ReadFile(match[1])
		require.NoError(t, err)
		line, err := strconv.Atoi(match[2])
		require.NoError(t, err)
		code, _, _ := strings.Cut(strings.Split(string(source), "\n")[line-1], "//")
		if !strings.Contains(code, "math.FMA(") {
			places = append(places, match[1]+":"+match[2])
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func TestPortableCodeHasNoFusionThatWeDidNotWrite(t *testing.T) {
	for name, env := range fusingTargets {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, unwrittenFusions(t, ".", env), "convert each product explicitly, as in float64(x*y) + z")
		})
	}
}

func TestPortableCheckCatchesAPlantedFusion(t *testing.T) {
	const source = `package planted
import "math"
func Fused32(x, y, z float32) float32 { return x*y + z }
func Fused64(x, y, z float64) float64 { return x*y + z } // not math.FMA(x, y, z)
func Converted(x, y, z float64) float64 { return float64(x*y) + z }
func Written(x, y, z float64) float64 { return math.FMA(x, y, z) }
`
	module := t.TempDir()
	file := filepath.Join(module, "planted.go")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(module, "go.mod"), []byte("module planted\ngo 1.26\n"), 0o666))
	for name, env := range fusingTargets {
		assert.Equal(t, []string{file + ":3", file + ":4"}, unwrittenFusions(t, module, env), name)
	}
}
