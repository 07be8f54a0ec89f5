package worker

import (
	"runtime"
	"sync"
)

// extraProcessor is shared by all the measurements of links in this process.
var extraProcessor struct {
	sync.Mutex
	measurements int
}

// addProcessor lets goroutines run beside the program's threads until remove is called. Where those have every
// processor, Go looks at the network only every 10 ms, and a link of 1 Gbit/s would seem ten times slower.
func (w *worker) addProcessor() (remove func()) {
	extraProcessor.Lock()
	defer extraProcessor.Unlock()
	if extraProcessor.measurements == 0 {
		if w.config.Threads < runtime.GOMAXPROCS(0) {
			return func() {}
		}
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
	extraProcessor.measurements++
	return func() {
		extraProcessor.Lock()
		defer extraProcessor.Unlock()
		if extraProcessor.measurements--; extraProcessor.measurements == 0 {
			runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) - 1)
		}
	}
}
