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
	load := protocol.Message{Stamp: protocol.Stamp{Incarnation: 1}, Body: protocol.Load{}}
	s.logRole(load)
	assert.Empty(t, log.String())

	s.logRole(protocol.Message{Body: protocol.Spare{Reason: "it is slow"}})
	s.logRole(protocol.Message{Body: protocol.Load{}})
	assert.NotContains(t, log.String(), "tried again", "it is only being timed")

	s.logRole(load)
	s.logRole(load)
	assert.Equal(t, 1, strings.Count(log.String(), "this worker is a spare: it is slow"))
	assert.Equal(t, 1, strings.Count(log.String(), "this worker is tried again"))
}
