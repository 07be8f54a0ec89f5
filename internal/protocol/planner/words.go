package planner

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/protocol/units"
)

// maxNamed keeps a reason to one line on a large cluster.
const maxNamed = 4

func names(workers []*worker) string {
	var all []string
	for _, w := range workers {
		all = append(all, w.name)
	}
	return list(all)
}

func list(items []string) string {
	if len(items) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxNamed], ", "), len(items)-maxNamed)
	}
	return strings.Join(items, ", ")
}

var roughly, bitRate, byteSize = units.Time, units.BitRate, units.Size
