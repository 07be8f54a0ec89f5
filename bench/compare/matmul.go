package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// peakShares gives each dtype's peak as a share of float32's. OpenBLAS has kernels for these dtypes alone.
var peakShares = map[string]float64{"float32": 1, "complex64": 1, "float64": 0.5, "complex128": 0.5}

type matmulCase struct {
	Name  string `json:"name"`
	DType string `json:"dtype"`
	A     []int  `json:"a"`
	B     []int  `json:"b"`
	TA    bool   `json:"ta"`
	TB    bool   `json:"tb"`
}

// A contest is one table of matrix products.
type contest struct {
	title, casesFile, target string
	threads                  int
	// avx2 holds us to our AVX2 kernels, and OpenBLAS to its own.
	avx2 bool
}

func matmulSuite(b *bench) error {
	const target = "Must reach a mean of 1.1× with none under 0.85×; the aim is 1.3× with none under 1×."
	contests := []contest{
		{title: "Matmul on 1 thread", casesFile: b.casesFile, target: target, threads: 1},
		{title: "Matmul on 2 threads", casesFile: b.casesFile, target: target, threads: 2},
	}
	if hasAVX512 && slices.Contains(b.peers, "numpy") {
		contests = append(contests, contest{title: "AVX2 against OpenBLAS's Haswell kernel on 1 thread", casesFile: b.casesFile, threads: 1, avx2: true})
	}
	for _, c := range contests {
		if err := c.run(b); err != nil {
			return err
		}
	}
	return nil
}

func shapesSuite(b *bench) error {
	return contest{
		title: "Other shapes on 1 thread", casesFile: "bench/peers/other-cases.json", threads: 1,
		target: "Must reach a mean of 1× with none under 0.7×; the aim is 1.3× with none under 1×.",
	}.run(b)
}

func (c contest) run(b *bench) error {
	cases, file, err := c.chosenCases(b)
	if err != nil || len(cases) == 0 {
		return err
	}
	binary, err := b.build("./bench/matmul")
	if err != nil {
		return err
	}
	t := newTable(c.title+", in GFLOP/s", nil, b.peers)
	t.target = c.target
	ours, script := command{args: []string{binary}}, []string{"bench/peers/matmul.py"}
	if c.avx2 {
		t.peers, ours.env, script = []string{"numpy"}, []string{"LOCKSTEP_KERNEL=avx2"}, append(script, "--haswell")
	}
	peak := 0.0
	for round := range b.rounds {
		for _, who := range t.contestants() {
			// On shared cores one reading can fall in a slow moment, below what a product reaches later.
			peak = max(peak, peakGFLOPS(c.threads, c.avx2))
			log.Printf("%s, round %d: %s", c.title, round+1, who)
			turn := ours
			if who != us {
				turn = command{args: slices.Concat([]string{b.python(who)}, script, []string{who})}
			}
			turn.args = append(turn.args, strconv.Itoa(c.threads), file)
			found, err := turn.measure()
			if err != nil {
				return err
			}
			for _, m := range found {
				t.add(m.Name, who, m.GFLOPS)
			}
		}
	}
	if peak > 0 {
		t.title += fmt.Sprintf(" (float32 peak %.0f)", peak)
	}
	t.peaks = map[string]float64{}
	for _, m := range cases {
		t.cases, t.peaks[m.Name] = append(t.cases, m.Name), peak*peakShares[m.DType]
	}
	b.print(t)
	return nil
}

// chosenCases writes the cases that -cases matches to a file of their own.
func (c contest) chosenCases(b *bench) (cases []matmulCase, file string, err error) {
	text, err := os.ReadFile(c.casesFile)
	if err != nil {
		return nil, "", err
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		return nil, "", fmt.Errorf("%s: %w", c.casesFile, err)
	}
	cases = slices.DeleteFunc(cases, func(m matmulCase) bool {
		return !b.cases.MatchString(m.Name) || c.avx2 && peakShares[m.DType] == 0
	})
	if text, err = json.Marshal(cases); err != nil {
		return nil, "", err
	}
	file = filepath.Join(b.scratch, "cases.json")
	return cases, file, os.WriteFile(file, text, 0o600)
}
