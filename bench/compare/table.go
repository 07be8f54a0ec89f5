package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const us = "lockstep"

// A table holds the speed of each contestant on each case, in every round.
type table struct {
	title        string
	cases, peers []string
	speeds       map[entry][]float64
}

type entry struct{ name, who string }

func newTable(title string, cases, peers []string) table {
	return table{title, cases, peers, map[entry][]float64{}}
}

func (t table) contestants() []string {
	return append([]string{us}, t.peers...)
}

func (t table) add(name, who string, speed float64) {
	t.speeds[entry{name, who}] = append(t.speeds[entry{name, who}], speed)
}

// median returns 0 for a case that the contestant cannot do.
func (t table) median(name, who string) float64 {
	return median(t.speeds[entry{name, who}])
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// markdown compares us with the best peer of each case.
func (t table) markdown() string {
	lines := []string{
		"### " + t.title,
		"",
		"| Case | " + strings.Join(t.contestants(), " | ") + " | Ratio to the best peer |",
		"|---|" + strings.Repeat("--:|", len(t.peers)+2),
	}
	compared, sumOfLogs, lowest := 0, 0.0, math.Inf(1)
	for _, name := range t.cases {
		row, best := []string{name, figure(t.median(name, us))}, 0.0
		for _, peer := range t.peers {
			row, best = append(row, figure(t.median(name, peer))), max(best, t.median(name, peer))
		}
		last := "–"
		if ours := t.median(name, us); ours > 0 && best > 0 {
			ratio := ours / best
			compared, sumOfLogs, lowest = compared+1, sumOfLogs+math.Log(ratio), min(lowest, ratio)
			last = fmt.Sprintf("%.2f×", ratio)
		}
		lines = append(lines, "| "+strings.Join(append(row, last), " | ")+" |")
	}
	if compared > 0 {
		lines = append(lines, "", fmt.Sprintf("Geometric mean %.2f×, lowest %.2f×, over %d of %d cases.",
			math.Exp(sumOfLogs/float64(compared)), lowest, compared, len(t.cases)))
	}
	return strings.Join(lines, "\n") + "\n"
}

func figure(speed float64) string {
	switch {
	case speed == 0:
		return "–"
	case speed < 1000:
		return fmt.Sprintf("%.1f", speed)
	default:
		return fmt.Sprintf("%.0f", speed)
	}
}
