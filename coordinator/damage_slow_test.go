//go:build slow

package coordinator_test

import "testing"

func TestSlowDamageAtManyOffsets(t *testing.T) { sweepDamage(t, 300, 20) }
