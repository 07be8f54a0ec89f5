package worker

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/protocol"
)

func TestOnlyASpareSaysThatItIsTriedAgain(t *testing.T) {
	var log strings.Builder
	s := &session{worker: &worker{logger: slog.New(slog.NewTextHandler(&log, nil))}}
	s.logRole(protocol.Load{})
	assert.Empty(t, log.String())
	for _, order := range []protocol.Body{protocol.Spare{Reason: "it is slow"}, protocol.Load{}, protocol.Load{}} {
		s.logRole(order)
	}
	assert.Equal(t, 1, strings.Count(log.String(), "this worker is a spare: it is slow"))
	assert.Equal(t, 1, strings.Count(log.String(), "this worker is tried again"))
}
