package cache

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A process that builds an entry touches its lock at this interval. One that has missed so many is taken to be frozen.
const (
	touchEvery    = 200 * time.Millisecond
	touchesMissed = 25
)

// AwaitTurn waits while another process of this machine builds the entry with that key, and keeps others waiting until done is called.
// That only saves work and memory, so it does not wait for a frozen process, and ignores errors.
func AwaitTurn(key string) (done func()) {
	folder, err := For(rowsKind)
	if err != nil || os.MkdirAll(folder.path, 0o700) != nil {
		return func() {}
	}
	// Opened only for reading, the file could not be locked on NFS.
	lock := flock.New(filepath.Join(folder.path, key+partialSuffix), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	for began := time.Now(); ; time.Sleep(touchEvery) {
		locked, err := lock.TryLock()
		if locked {
			break
		}
		info, absent := os.Stat(lock.Path())
		if err != nil || absent != nil || min(time.Since(began), time.Since(info.ModTime())) > touchesMissed*touchEvery {
			return func() {}
		}
	}
	stop := make(chan struct{})
	var toucher sync.WaitGroup
	toucher.Go(func() {
		for {
			_ = os.Chtimes(lock.Path(), time.Time{}, time.Now())
			select {
			case <-stop:
				return
			case <-time.After(touchEvery):
			}
		}
	})
	return func() {
		close(stop)
		toucher.Wait()
		_ = lock.Close()
	}
}
