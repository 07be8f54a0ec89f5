//go:build slow

package vector

import "testing"

func TestSlowEntrywiseLoopsKeepTheReleasedBitsOnAFineSweep(t *testing.T) { sweep(t, 127) }
