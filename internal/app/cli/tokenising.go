package cli

import (
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data/corpus"
)

// tokenisingNoteGap is long enough for a small text to pass without a note.
const tokenisingNoteGap = 5 * time.Second

// watchTokenising shows the progress of a large text until stop is called, and has a signal remove its partial file.
func watchTokenising(command *cobra.Command) (stop func()) {
	signals := signalsOf(command.Context())
	signals.beforeExit(corpus.Abandon)
	signals.catch()
	console, done := report.NewConsole(command.ErrOrStderr()), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(tokenisingNoteGap):
			}
			for text, percent := range corpus.Underway() {
				console.Notef("Tokenising %s: %d%%", text, percent)
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}
