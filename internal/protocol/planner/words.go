package planner

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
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

// twoDigits is all that a measurement is good for.
func twoDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 1, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// inUnits uses the largest unit that x has one of. Each is a thousand of the one before.
func inUnits(x float64, units ...string) string {
	power := min(max(math.Floor(math.Log10(max(x, 1))/3), 0), float64(len(units)-1))
	return twoDigits(x/math.Pow(1000, power)) + " " + units[int(power)]
}

func roughly(d time.Duration) string { return inUnits(d.Seconds()*1e3, "ms", "s") }
func bitRate(rate float64) string    { return inUnits(rate*8/1e3, "kbit/s", "Mbit/s", "Gbit/s") }
func byteSize(bytes int) string      { return inUnits(float64(bytes), "bytes", "kB", "MB", "GB") }
