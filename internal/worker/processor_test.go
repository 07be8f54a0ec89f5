package worker

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeasurementsShareOneMoreProcessorOnlyWhereThreadsHaveThemAll(t *testing.T) {
	usual := runtime.GOMAXPROCS(0)
	for threads, during := range map[int]int{usual - 1: usual, usual: usual + 1} {
		w := &worker{config: Config{Threads: threads}}
		first, second := w.addProcessor(), w.addProcessor()
		first()
		assert.Equal(t, during, runtime.GOMAXPROCS(0))
		second()
		assert.Equal(t, usual, runtime.GOMAXPROCS(0))
	}
}
