package pool

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type taskFunc func(thread, item int)

func (f taskFunc) Do(thread, item int) { f(thread, item) }

func TestEveryItemRunsOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 3, 16} {
		p := New(threads)
		for items := range 200 {
			runs := make([]int, items)
			p.Run(taskFunc(func(_, item int) { runs[item]++ }), items)
			require.Equal(t, slices.Repeat([]int{1}, items), runs)
		}
		p.Close()
	}
}

func TestIdleThreadsSleepAndWakeForWork(t *testing.T) {
	p := New(3)
	defer p.Close()
	for range 5 {
		for !p.helpers[0].asleep.Load() || !p.helpers[1].asleep.Load() {
			runtime.Gosched()
		}
		var met sync.WaitGroup
		met.Add(3)
		threads := make([]int, 3)
		p.Run(taskFunc(func(thread, item int) { threads[item] = thread; met.Done(); met.Wait() }), 3)
		require.ElementsMatch(t, []int{0, 1, 2}, threads)
	}
}

func TestAPanicOnAnotherThreadReachesTheCaller(t *testing.T) {
	p := New(2)
	var met sync.WaitGroup
	met.Add(2)
	require.PanicsWithValue(t, "broken", func() {
		p.Run(taskFunc(func(thread, _ int) {
			met.Done()
			met.Wait()
			if thread == 1 {
				panic("broken")
			}
		}), 2)
	})
	p.Close()
	runs := 0
	p.Run(taskFunc(func(_, _ int) { runs++ }), 3)
	require.Equal(t, 3, runs, "a closed pool still works, on the caller's thread")
}

// rollCall tells which threads run its items. It yields, so that another thread has time to take one.
type rollCall struct{ threads chan int }

func (r rollCall) Do(thread, _ int) {
	r.threads <- thread
	runtime.Gosched()
}

func TestAGuestTakesItemsOfAPoolOfOneThread(t *testing.T) {
	p, m := New(1), rollCall{make(chan int, 2)}
	defer p.Close()
	var helped atomic.Bool
	var guest sync.WaitGroup
	guest.Go(func() { p.Help(helped.Load) })
	for start := time.Now(); time.Since(start) < 5*spinFor; { // A host that works alone for so long puts its guest to sleep.
		runtime.Gosched()
	}
	for !helped.Load() {
		p.Run(m, 2)
		threads := []int{<-m.threads, <-m.threads}
		assert.Subset(t, []int{0, 1}, threads)
		helped.Store(slices.Contains(threads, 1))
		runtime.Gosched()
	}
	p.WakeGuest()
	guest.Wait()
	assert.Equal(t, 1, p.Available())
}
