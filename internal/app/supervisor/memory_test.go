package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

func TestGosDumpBecomesOneLineWithWhatTheJobNeeds(t *testing.T) {
	for output, want := range map[string]string{
		"runtime: out of memory: cannot allocate 2147483648-byte block (99 in use)\nfatal error: out of memory\n":                   " when it asked for 2.0 GiB more; the job needs about 2.0 GiB or more in each worker",
		"fatal error: runtime: out of memory\n\nruntime.mallocgcLarge(0xd5f5a00000?, 0x0)\nruntime.mallocgc(0x9400000, 0x0, 0x1)\n": " when it asked for 148 MiB more; the job needs about 148 MiB or more in each worker",
		"lockstep-memory: 3221225472\nfatal error: runtime: cannot allocate memory\n\ngoroutine 1 [running]:\nx\n":                  "; the job needs about 3.0 GiB or more in each worker",
		"fatal error: failed to reserve page summary memory\n":                                                                      "",
	} {
		var shown strings.Builder
		s := Supervisor{Console: report.NewConsole(&shown), Logger: slog.New(slog.DiscardHandler)}
		memory := s.relay("worker-1", strings.NewReader("the cache is out of memory\n"+output)).memory
		assert.True(t, memory.exhausted, output)
		assert.EqualError(t, outOfMemoryError{memory}, "it ran out of memory"+want)
		assert.Equal(t, "worker-1: the cache is out of memory\n", shown.String())
	}
}

func TestTheEstimateCountsTheStateItsCopyAndTheGradients(t *testing.T) {
	const size = 64 << 20
	var output strings.Builder
	_, err := WithMemoryEstimate(func(replica.Spec) (replica.Program, error) {
		both, err := tensor.Zeros(tensor.Uint8, size)
		return replica.Program{State: replica.Tensors{"weight": both, "moment": both.Clone()}, Weights: []string{"weight"}}, err
	}, &output)(replica.Spec{})
	require.NoError(t, err)
	var memory memoryUse
	require.True(t, memory.parseLine(strings.TrimSpace(output.String())))
	assert.InDelta(t, (2+2+gradientCopies)*size, memory.estimate, size/2)
}

func TestAKillByTheSystemCountsOnlyForSomeSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var kills atomic.Int64
		recently := watchKills(t.Context(), func() string { return fmt.Sprint(kills.Load()) })
		assert.False(t, recently())
		time.Sleep(killWindow - 1)
		kills.Add(1)
		time.Sleep(killWindow)
		assert.True(t, recently())
		time.Sleep(killWindow)
		assert.False(t, recently())
	})
}

func TestAWorkerThatIsShortOfMemoryIsReplacedOnceUnlessItHasServed(t *testing.T) {
	for life, want := range map[time.Duration]int64{time.Second: 2, minUsefulUptime: 50} {
		synctest.Test(t, func(t *testing.T) {
			var step int64
			_ = quietSupervisor(&step).keepAlive(t.Context(), "worker-1", func() error {
				time.Sleep(life)
				if step++; step == 50 {
					return nil
				}
				return outOfMemoryError{}
			})
			assert.Equal(t, want, step)
		})
	}
}

func TestARunGoesOnWithTheWorkersThatFit(t *testing.T) {
	for _, c := range []struct {
		step   int64
		fit    string
		failed bool
	}{{1, "worker-2", false}, {1, "none", true}, {0, "worker-2", true}} {
		synctest.Test(t, func(t *testing.T) {
			s := quietSupervisor(&c.step)
			s.Workers = 3
			ctx, stop := context.WithTimeout(t.Context(), time.Hour)
			defer stop()
			err := s.keepAllAlive(ctx, func(ctx context.Context, name string) error {
				if name == c.fit {
					<-ctx.Done()
				}
				return outOfMemoryError{}
			})
			assert.Equal(t, c.failed, err != nil, c)
		})
	}
}
