package replica_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/replica"
)

// deafAddress is ours for the test, and hangs up on whoever connects.
func deafAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAWorkerGivesUpWithoutACoordinatorAndNamesTheAddress(t *testing.T) {
	address := deafAddress(t)
	err := replica.Work(t.Context(), replica.WorkerConfig{Join: []string{address}, Patience: 50 * time.Millisecond}, estimatePi)
	require.ErrorIs(t, err, replica.ErrNoCoordinator)
	assert.ErrorContains(t, err, address)
}

func TestCancellingEndsAWorkersSearch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, replica.Work(ctx, replica.WorkerConfig{Join: []string{deafAddress(t)}}, estimatePi), context.Canceled)
}
