package protocol

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// These keep the list of a message's tensors within one gRPC message.
const (
	MaxTensors    = 8192
	MaxNameLength = 128
)

// CheckJobSize refuses a job that has nothing to compute, or more replicas than the tree allows.
func CheckJobSize(replicas int, steps int64) error {
	if replicas < 1 || replicas > tree.MaxReplicas {
		return fmt.Errorf("replicas must be from 1 to %d, got %d", tree.MaxReplicas, replicas)
	}
	if steps < 1 {
		return fmt.Errorf("a job needs a step to compute: steps must be at least 1, got %d", steps)
	}
	return nil
}

// IsReproducible reports whether a summary's points are the same in every run of a job. Timings, under system/, are not.
func IsReproducible(tag string) bool { return !strings.HasPrefix(tag, "system/") }
