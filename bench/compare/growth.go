package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
)

// A size is a job on generated images. With one hidden layer, the parameters are in proportion to its width.
type size struct {
	name                   string
	rows, hidden, replicas int
}

var sizes = []size{
	{"base", 20_000, 256, 8},
	{"rows-x10", 200_000, 256, 8},
	{"parameters-x10", 20_000, 2560, 8},
	{"replicas-x10", 20_000, 256, 80},
}

const growthJob = `replicas = %d
batch = 640
epochs = 10
[data]
train = "images.idx"
train_labels = "labels.idx"
[model]
kind = "mlp"
hidden = [%d]
`

func growthSuite(b *bench) error {
	if !slices.ContainsFunc(sizes, func(s size) bool { return b.cases.MatchString(s.name) }) {
		return nil
	}
	g := &grid{
		title: "Growth: no ratio to the base may pass 10×",
		head:  []string{"Case", "Time, s", "Ratio", "A worker's peak, MiB", "Ratio", "The coordinator's peak, MiB", "Ratio"},
	}
	var base [3]float64
	for i, s := range sizes {
		if i > 0 && !b.cases.MatchString(s.name) {
			continue
		}
		figures, err := s.measure(b)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if i == 0 {
			base = figures
		}
		row := []string{s.name}
		for j, value := range figures {
			row = append(row, figure(value), times(value/base[j]))
		}
		g.add(row...)
	}
	b.print(g)
	return nil
}

// measure returns the time, a worker's memory and the coordinator's.
func (s size) measure(b *bench) ([3]float64, error) {
	job := filepath.Join(b.scratch, "growth.toml")
	if err := errors.Join(
		writeIDX(filepath.Join(b.scratch, "images.idx"), 256, s.rows, 28, 28),
		writeIDX(filepath.Join(b.scratch, "labels.idx"), 10, s.rows),
		os.WriteFile(job, fmt.Appendf(nil, growthJob, s.replicas, s.hidden), 0o600),
	); err != nil {
		return [3]float64{}, err
	}
	var seconds, worker, coordinator []float64
	for round := range b.rounds {
		log.Printf("growth, %s, round %d", s.name, round+1)
		used, err := b.usage(job, "--workers", "2", "--threads", "1")
		if err != nil {
			return [3]float64{}, err
		}
		seconds, worker, coordinator = append(seconds, used.toEnd.Seconds()), append(worker, used.workerMiB), append(coordinator, used.coordinatorMiB)
	}
	return [3]float64{median(seconds), median(worker), median(coordinator)}, nil
}

// writeIDX writes an array of seeded random bytes, each below limit.
func writeIDX(path string, limit int, dims ...int) error {
	const unsignedByte = 8
	file, count := []byte{0, 0, unsignedByte, byte(len(dims))}, 1
	for _, dim := range dims {
		file, count = binary.BigEndian.AppendUint32(file, uint32(dim)), count*dim
	}
	file = slices.Grow(file, count)
	rng := rand.New(rand.NewPCG(0, uint64(limit)))
	for range count {
		file = append(file, byte(rng.IntN(limit)))
	}
	return os.WriteFile(path, file, 0o600)
}
