//go:build slow

package cli_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// writeRepeated writes a head, and then so many copies of a body.
func (f folder) writeRepeated(name, head, body string, copies int) {
	file, err := os.Create(filepath.Join(f.Path, name))
	require.NoError(f.T, err)
	out := bufio.NewWriter(file)
	_, _ = io.WriteString(out, head) // Flush has any error.
	for range copies {
		_, _ = io.WriteString(out, body)
	}
	require.NoError(f.T, cmp.Or(out.Flush(), file.Close()))
}

// The cap is on the memory that a process owns. A mapped file is the system's, which takes its pages back when it needs them.
func TestSlowATableAndAnArrayOfFourTimesTheMemoryTrain(t *testing.T) {
	testbed.Need(t, "prlimit")
	const limit, block = 192 << 20, 1 << 10
	f := withSamples(t)
	for name, columns := range map[string]int{"wide.csv": 100, "narrow.csv": 8} {
		head, body := "y", new(strings.Builder)
		for column := range columns {
			head += fmt.Sprint(",x", column)
		}
		for row := range block {
			fmt.Fprint(body, row%2)
			for column := range columns {
				fmt.Fprint(body, ",", 100+(row*31+column*17)%900)
			}
			body.WriteByte('\n')
		}
		f.writeRepeated(name, head+"\n", body.String(), 4*limit/(4*columns*block)) // as float32, and more as text
	}
	const width, rows = 256, 4 * limit / (4 * 256)
	header := func(dtype tensor.DType, dims ...int) string {
		var text strings.Builder
		_, err := tensorio.NewNPYWriter(&text, dtype, dims...)
		require.NoError(t, err)
		return text.String()
	}
	f.writeRepeated("x.npy", header(tensor.Float32, rows, width), strings.Repeat("\x00\x00\x80\x3f", width)+strings.Repeat("\x00\x00\x00\x40", width), rows/2)
	f.writeRepeated("y.npy", header(tensor.Uint8, rows), "\x00\x01", rows/2)

	binary := testbed.Build(t) // The test's own may have cgo, whose threads each count 8 MiB that they never touch.
	for _, data := range []string{"--data wide.csv --target y", "--data narrow.csv --target y", "--set data.train=x.npy --set data.train_labels=y.npy"} {
		args := strings.Fields("train --json --workers 2 --set steps=50 --set data.validation_fraction=0.01 " + data)
		capped := f.Run("prlimit", append([]string{fmt.Sprint("--data=", limit), binary}, args...)...)
		assert.Empty(t, capped.Events("worker_left"), data)
		f.dropCache()
		if !strings.Contains(data, "narrow") {
			// Without a folder for the cache, every process holds the rows.
			assert.Equal(t, capped.Done().Hash, f.with("XDG_CACHE_HOME=", "HOME=").run(args...).Done().Hash, data)
		}
	}
}
