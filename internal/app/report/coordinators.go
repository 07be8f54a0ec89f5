package report

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
)

type statusCoordinator struct {
	Address  string `json:"address"`
	PID      int    `json:"pid"`
	Role     string `json:"role"`
	CaughtUp bool   `json:"caught_up"`
}

// coordinatorsOf finds in a run's events who leads and who stands by. A run that never had a standby names none.
func coordinatorsOf(events []store.Event) (all []statusCoordinator) {
	for _, e := range events {
		isNamed := func(c statusCoordinator) bool { return c.Address == e.Worker && c.PID == e.PID }
		switch e.Kind {
		case runfolder.LeaderEvent:
			all = []statusCoordinator{{e.Worker, e.PID, "leader", true}}
		case runfolder.StandbyJoinedEvent:
			all = append(all, statusCoordinator{e.Worker, e.PID, "standby", false})
		case runfolder.StandbyReadyEvent:
			if i := slices.IndexFunc(all, isNamed); i >= 0 {
				all[i].CaughtUp = true
			}
		case runfolder.StandbyLeftEvent:
			all = slices.DeleteFunc(all, isNamed)
		}
	}
	return all
}

func coordinatorRows(all []statusCoordinator, training bool) [][]string {
	rows := [][]string{{"coordinator", "pid", "role"}}
	if !training {
		rows[0][0] = "last coordinator"
	}
	for _, c := range all {
		if !c.CaughtUp {
			c.Role += ", catching up"
		}
		rows = append(rows, []string{c.Address, strconv.Itoa(c.PID), c.Role})
	}
	return rows
}
