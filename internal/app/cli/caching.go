package cli

import (
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data/cache"
)

// cachingNoteGap is long enough for little data to pass without a note.
const cachingNoteGap = 5 * time.Second

// watchCaching shows the progress of large data into the cache until stop is called, and has a signal remove its partial file.
func watchCaching(command *cobra.Command) (stop func()) {
	signals := signalsOf(command.Context())
	signals.beforeExit(cache.Abandon)
	signals.catch()
	console, done := report.NewConsole(command.ErrOrStderr()), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(cachingNoteGap):
			}
			for work, percent := range cache.Underway() {
				console.Notef("%s: %d%%", work, percent)
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}
