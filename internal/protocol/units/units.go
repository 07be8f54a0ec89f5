// Package units writes measurements for people.
package units

import (
	"math"
	"strconv"
	"time"
)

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

// Time writes a duration, as in "12 ms".
func Time(d time.Duration) string { return inUnits(d.Seconds()*1e3, "ms", "s") }

// BitRate writes bytes a second, as in "940 Mbit/s".
func BitRate(rate float64) string { return inUnits(rate*8/1e3, "kbit/s", "Mbit/s", "Gbit/s") }

// Size writes a number of bytes, as in "3.2 MB".
func Size(bytes int) string { return inUnits(float64(bytes), "bytes", "kB", "MB", "GB") }
