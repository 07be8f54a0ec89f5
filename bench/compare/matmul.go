package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
)

func matmulSuite(b *bench) ([]section, error) {
	names, file, err := b.chosenMatmulCases()
	if err != nil || len(names) == 0 {
		return nil, err
	}
	binary, err := b.build("./bench/matmul")
	if err != nil {
		return nil, err
	}
	var tables []section
	for _, threads := range []int{1, 2} {
		t := newTable(fmt.Sprintf("Matmul with threads = %d, in GFLOP/s", threads), names, b.peers)
		for round := range b.rounds {
			for _, who := range t.contestants() {
				log.Printf("matmul, threads = %d, round %d: %s", threads, round+1, who)
				args := []string{binary}
				if who != us {
					args = []string{b.python(who), "bench/peers/matmul.py", who}
				}
				found, err := command{args: append(args, strconv.Itoa(threads), file)}.measure()
				if err != nil {
					return nil, err
				}
				for _, m := range found {
					t.add(m.Name, who, m.GFLOPS)
				}
			}
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// chosenMatmulCases writes the cases that -cases matches to a file of their own.
func (b *bench) chosenMatmulCases() (names []string, file string, err error) {
	text, err := os.ReadFile(b.casesFile)
	if err != nil {
		return nil, "", err
	}
	var all, chosen []map[string]any
	if err := json.Unmarshal(text, &all); err != nil {
		return nil, "", fmt.Errorf("%s: %w", b.casesFile, err)
	}
	for _, c := range all {
		if name := fmt.Sprint(c["name"]); b.cases.MatchString(name) {
			names, chosen = append(names, name), append(chosen, c)
		}
	}
	if text, err = json.Marshal(chosen); err != nil {
		return nil, "", err
	}
	file = filepath.Join(b.scratch, "cases.json")
	return names, file, os.WriteFile(file, text, 0o600)
}
