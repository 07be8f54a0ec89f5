package supervisor

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/app/report"
)

var errCrash = errors.New("crash")

func quietSupervisor(step *int64) *Supervisor {
	return &Supervisor{Console: report.NewConsole(io.Discard), Progress: func() int64 { return *step }}
}

func TestReplacementsBackOffAndThenGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []time.Time
		err := quietSupervisor(new(int64)).keepAlive(t.Context(), "worker-1", func() error {
			starts = append(starts, time.Now())
			return errCrash
		})
		require.ErrorIs(t, err, errCrash)
		assert.ErrorContains(t, err, "worker-1 died 12 times")
		require.Len(t, starts, maxDeaths)
		assert.Equal(t, minBackoff, starts[1].Sub(starts[0]))
		assert.Equal(t, 2*minBackoff, starts[2].Sub(starts[1]))
		assert.Equal(t, maxBackoff, starts[maxDeaths-1].Sub(starts[maxDeaths-2]))
	})
}

func TestDeathsAreForgivenWhileTheRunGetsFurther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var step int64
		err := quietSupervisor(&step).keepAlive(t.Context(), "worker-1", func() error {
			if step++; step < 10*maxDeaths {
				return errCrash
			}
			return nil
		})
		require.NoError(t, err)
		assert.EqualValues(t, 10*maxDeaths, step)
	})
}

func TestNoWorkerIsReplacedOnceTheRunHasEnded(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	starts := 0
	require.NoError(t, quietSupervisor(new(int64)).keepAlive(ctx, "worker-1", func() error {
		starts++
		stop()
		return errCrash
	}))
	assert.Equal(t, 1, starts)
}

func TestAWorkerThatCannotStartIsAnError(t *testing.T) {
	err := quietSupervisor(new(int64)).runProcess(t.Context(), "worker-1", filepath.Join(t.TempDir(), "absent"), nil)
	assert.ErrorContains(t, err, "absent")
}

func TestAWorkersOutputIsShownAndItsErrorKept(t *testing.T) {
	var shown strings.Builder
	s := Supervisor{Console: report.NewConsole(&shown)}
	assert.Equal(t, "out of memory", s.relay("worker-2", strings.NewReader("a warning\nlockstep: out of memory\n")).errorMessage)
	assert.Equal(t, "worker-2: a warning\n", shown.String())
}
