package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

// tableFiles are named as bench/peers/tables.py wants them.
var tableFiles = []string{"numbers.csv", "counts.csv", "mixed.csv", "digits.csv", "numbers.parquet", "mixed.parquet", "numbers.jsonl"}

func tablesSuite(b *bench) error {
	if !slices.ContainsFunc(tableFiles, b.cases.MatchString) {
		return nil
	}
	if err := b.install("pandas"); err != nil {
		return err
	}
	g := &grid{
		title: "A million rows by 50 columns, from the command to step 1: numbers.csv must be within 4 s, and 1 s the second time",
		head:  []string{"File", "MB", "First time, s", "Second time, s", "pandas reads it, s", "Ratio"},
	}
	for _, name := range tableFiles {
		if !b.cases.MatchString(name) {
			continue
		}
		row, err := b.timeTable(filepath.Join(b.scratch, name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		g.add(row...)
	}
	b.print(g)
	return nil
}

func (b *bench) timeTable(path string) (row []string, err error) {
	pandas := command{args: []string{b.pythonIn("pandas"), "bench/peers/tables.py"}}
	if _, err := pandas.with("write", path).output(); err != nil {
		return nil, err
	}
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var ours [2][]float64
	var theirs []float64
	for round := range b.rounds {
		log.Printf("tables, %s, round %d", file.Name(), round+1)
		if err := os.RemoveAll(b.cache()); err != nil {
			return nil, err
		}
		for i := range ours {
			used, err := b.usage("--data", path, "--target", "y", "--set", "steps=20")
			if err != nil {
				return nil, err
			}
			ours[i] = append(ours[i], used.toFirstStep.Seconds())
		}
		read, err := pandas.with("read", path).measure()
		if err != nil {
			return nil, err
		}
		theirs = append(theirs, read[0].Seconds)
	}
	seconds := func(rounds []float64) string { return fmt.Sprintf("%.2f", median(rounds)) }
	row = []string{file.Name(), fmt.Sprint(file.Size() / 1e6), seconds(ours[0]), seconds(ours[1]), seconds(theirs), times(median(theirs) / median(ours[0]))}
	return row, os.Remove(path)
}
