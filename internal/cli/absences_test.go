package cli

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/coordinator"
)

func TestOnlyAWorkerThatStaysAwayIsOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a absences
		start, overdue := time.Now(), make(chan string, 4)
		forget := map[string]func(){}
		for _, name := range []string{"frozen", "back", "exited", "present"} {
			forget[name] = a.watch(7, name, func() { overdue <- name })
		}
		for _, name := range []string{"frozen", "back", "exited", "started by hand"} {
			a.observe(coordinator.Event{Kind: coordinator.WorkerLeft, PID: 7, Name: name})
		}
		a.observe(coordinator.Event{Kind: coordinator.WorkerLeft, PID: 6, Name: "present"})
		time.Sleep(29 * time.Second)
		a.observe(coordinator.Event{Kind: coordinator.WorkerJoined, PID: 7, Name: "back"})
		forget["exited"]()

		assert.Equal(t, "frozen", <-overdue)
		assert.Equal(t, 30*time.Second, time.Since(start))
		time.Sleep(time.Hour)
		assert.Empty(t, overdue)
	})
}
