package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

const imageJob = "examples/fashion-cnn.toml"

// An imageCase is the reference image job, or that job with another network on random images, for a few seconds.
type imageCase struct {
	workers, threads int
	// stem is empty for a cnn. A resnet has one block in each stage.
	stem     string
	channels []int
	// image is the height, width and channels, or nil for the reference job's data.
	image        []int
	batch, steps int
	must, aim    float64
}

var imageCases = []imageCase{
	{1, 2, "", []int{32, 64}, nil, 128, 200, 1.5, 2},
	{2, 1, "", []int{32, 64}, nil, 128, 200, 1.35, 1.8},
	{1, 2, "", []int{8, 16}, []int{28, 28, 1}, 128, 500, 1.1, 1.4},
	{1, 2, "", []int{13, 27, 50}, []int{45, 37, 3}, 128, 80, 1.1, 1.4},
	{1, 2, "", []int{64, 128, 256}, []int{32, 32, 3}, 64, 40, 1.1, 1.4},
	{1, 2, "", []int{16, 32, 64, 128}, []int{128, 128, 1}, 32, 35, 1.1, 1.4},
	{1, 2, "3x3", []int{32, 64, 128}, []int{28, 28, 1}, 128, 25, 1.1, 1.4},
	{1, 2, "3x3", []int{11, 21}, []int{35, 35, 3}, 128, 40, 1.1, 1.4},
	{1, 2, "7x7", []int{32, 64, 128, 256}, []int{128, 128, 3}, 64, 25, 1.1, 1.4},
}

func (c imageCase) String() string {
	switch shape := joinNumbers(c.channels, "-") + "-on-" + joinNumbers(c.image, "x"); {
	case c.image == nil && c.workers == 1:
		return fmt.Sprintf("reference-1-worker-%d-threads", c.threads)
	case c.image == nil:
		return fmt.Sprintf("reference-%d-workers", c.workers)
	case c.stem == "":
		return "cnn-" + shape
	default:
		return "resnet-" + c.stem + "-" + shape
	}
}

func imageSuite(b *bench) error {
	speeds, memory := newRaceGrid("Image models, in images a second, and a worker's peak memory"), &grid{
		title: "A worker's peak memory on the reference image job, in MiB", head: []string{"Case", us, "torch", "Must be within", "Aim"},
	}
	for _, c := range imageCases {
		if !b.cases.MatchString(c.String()) {
			continue
		}
		ours, theirs, err := c.arguments(b.scratch)
		if err != nil {
			return err
		}
		mib, err := b.raceTorch(speeds, c.String(), c.must, c.aim, ours, b.torch("bench/peers/cnn.py", c.workers, c.threads).with(theirs...))
		if err != nil {
			return err
		}
		if c.image == nil {
			memory.add(c.String(), figure(mib[0]), figure(mib[1]), "200", "120")
		}
	}
	for _, g := range []*grid{speeds, memory} {
		if len(g.rows) > 0 {
			b.print(g)
		}
	}
	return nil
}

// arguments writes any random images into a folder.
func (c imageCase) arguments(folder string) (ours, theirs []string, err error) {
	ours = []string{imageJob, "--workers", strconv.Itoa(c.workers), "--threads", strconv.Itoa(c.threads)}
	set := func(key, value string) { ours = append(ours, "--set", key+"="+value) }
	set("batch", strconv.Itoa(c.batch))
	set("steps", strconv.Itoa(c.steps))
	set("model.channels", "["+joinNumbers(c.channels, ",")+"]")
	theirs = strings.Fields(fmt.Sprintf("--no-validation --batch %d --steps %d --channels %s", c.batch, c.steps, joinNumbers(c.channels, " ")))
	if c.stem != "" {
		set("model.kind", "resnet")
		set("model.stem", c.stem)
		theirs = append(theirs, "--kind", "resnet", "--stem", c.stem)
	}
	if c.image == nil {
		return ours, theirs, nil
	}
	const batches, classes = 8, 10
	images, labels := filepath.Join(folder, "images.npy"), filepath.Join(folder, "labels.npy")
	set("data.train", images)
	set("data.train_labels", labels)
	set("data.validation", "")
	set("data.validation_labels", "")
	set("data.validation_fraction", "0")
	if err = writeRandomBytes(images, 256, append([]int{batches * c.batch}, c.image...)); err == nil {
		err = writeRandomBytes(labels, classes, []int{batches * c.batch})
	}
	return ours, append(theirs, "--arrays", images, labels), err
}

func writeRandomBytes(path string, below int, dims []int) error {
	array, err := tensor.Zeros(tensor.Uint8, dims...)
	if err != nil {
		return err
	}
	random, entries := rand.New(rand.NewPCG(0, 0)), array.Bytes()
	for i := range entries {
		entries[i] = byte(random.IntN(below))
	}
	var file bytes.Buffer
	if err := tensorio.WriteNPY(&file, array); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
