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
	// target is for the table as a whole.
	target string
	// peaks holds the speed that the CPU allows, for the cases where that is known.
	peaks map[string]float64
}

type entry struct{ name, who string }

func newTable(title string, cases, peers []string) table {
	return table{title: title, cases: cases, peers: peers, speeds: map[entry][]float64{}}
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
	if t.peaks != nil {
		lines[2] += " Our share of the peak |"
		lines[3] += "--:|"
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
			last = times(ratio)
		}
		row = append(row, last)
		if peak := t.peaks[name]; peak > 0 {
			row = append(row, fmt.Sprintf("%.0f%%", 100*t.median(name, us)/peak))
		} else if t.peaks != nil {
			row = append(row, "–")
		}
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	if compared > 0 {
		lines = append(lines, "", fmt.Sprintf("Geometric mean %.2f×, lowest %.2f×, over %d of %d cases.",
			math.Exp(sumOfLogs/float64(compared)), lowest, compared, len(t.cases)))
	}
	if t.target != "" {
		lines = append(lines, t.target)
	}
	return strings.Join(lines, "\n") + "\n"
}

// A grid is a table whose cells are text already.
type grid struct {
	title string
	head  []string
	rows  [][]string
}

func (g *grid) add(cells ...string) { g.rows = append(g.rows, cells) }

func (g *grid) markdown() string {
	lines := []string{"### " + g.title, "", "| " + strings.Join(g.head, " | ") + " |", "|---|" + strings.Repeat("--:|", len(g.head)-1)}
	for _, row := range g.rows {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n") + "\n"
}

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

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

func joinNumbers(numbers []int, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", separator)
}
