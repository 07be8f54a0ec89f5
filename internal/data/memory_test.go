//go:build slow

package data

import (
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// repeating is a head and then a body without end, so that a large file takes no memory.
type repeating struct{ head, body string }

func (r repeating) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) {
		if i := int(at) + n; i < len(r.head) {
			n += copy(p[n:], r.head[i:])
		} else {
			n += copy(p[n:], r.body[(i-len(r.head))%len(r.body):])
		}
	}
	return n, nil
}

func TestSlowAMillionRowsLoadInThreeTimesTheirSize(t *testing.T) {
	const rows, columns, block = 1_000_000, 50, 2000
	head := "y"
	for column := range columns {
		head += fmt.Sprint(",x", column)
	}
	body := generate("", block, func(i int) string {
		row := fmt.Sprint(i % 2)
		for column := range columns {
			row += fmt.Sprintf(",%.3f", float64((i*7919+column*104729)%20011)/1000-10)
		}
		return row
	})[1:]
	size := len(head) + 1 + rows/block*len(body)
	d, err := Load(Config{
		Train:   File{"t.csv", io.NewSectionReader(repeating{head + "\n", body}, 0, int64(size))},
		Options: Options{Target: "y"}, ValidationFraction: 0.2,
	})
	require.NoError(t, err)
	require.Equal(t, rows, d.Train.Len()+d.Validation.Len())
	require.Equal(t, columns, d.Encoder.Width())
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	t.Logf("took %d MB from the system", memory.Sys/1e6)
	assert.Less(t, memory.Sys, uint64(3*4*rows*columns), "Sys never shrinks, so it bounds the peak")
}
