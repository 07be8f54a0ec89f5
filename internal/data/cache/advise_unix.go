//go:build unix

package cache

import "golang.org/x/sys/unix"

// adviseRandom turns reading ahead off. With data larger than memory, each row would otherwise cost the reading of hundreds.
func adviseRandom(mapped []byte) {
	_ = unix.Madvise(mapped, unix.MADV_RANDOM) // without it, only speed is lost
}
