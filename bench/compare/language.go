package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// languageJob reads languageText, which is Debian's dict-jargon.
const languageJob, languageText = "examples/language.toml", "/usr/share/dictd/jargon.dict.dz"

// A languageCase is the reference language job in some shape, for well under a minute.
type languageCase struct {
	name                                               string
	workers, threads                                   int
	layers, width, heads, inner, context, batch, steps int
	must, aim                                          float64
}

var languageCases = []languageCase{
	{"reference-1-worker-2-threads", 1, 2, 4, 128, 4, 352, 64, 12, 400, 1.3, 1.6},
	{"reference-2-workers", 2, 1, 4, 128, 4, 352, 64, 12, 400, 1.3, 1.7},
	{"width-64-head-16-context-64", 1, 2, 4, 64, 4, 176, 64, 12, 800, 1.1, 1.3},
	{"width-64-head-16-context-1024", 1, 2, 2, 64, 4, 176, 1024, 4, 120, 1.1, 1.3},
	{"width-288-head-48-context-256", 1, 2, 6, 288, 6, 768, 256, 8, 30, 1.1, 1.3},
	{"width-256-head-128-context-1024", 1, 2, 2, 256, 2, 704, 1024, 4, 40, 1.1, 1.3},
	{"width-512-head-128-context-128", 1, 2, 2, 512, 4, 1408, 128, 8, 60, 1.1, 1.3},
	{"width-576-head-64-context-64", 1, 2, 4, 576, 9, 1536, 64, 12, 50, 1.1, 1.3},
	{"width-576-head-64-context-1024", 1, 2, 2, 576, 9, 1536, 1024, 2, 20, 1.1, 1.3},
}

func languageSuite(b *bench) error {
	g := newRaceGrid("Language models, in tokens a second, and a worker's peak memory")
	for _, c := range languageCases {
		if !b.cases.MatchString(c.name) {
			continue
		}
		ours, theirs := c.arguments()
		eager := b.torch("bench/peers/transformer.py", c.workers, c.threads).with(theirs...)
		if _, err := b.raceTorch(g, c.name, c.must, c.aim, ours, eager); err != nil {
			return err
		}
	}
	if len(g.rows) > 0 {
		b.print(g)
	}
	return nil
}

func (c languageCase) arguments() (ours, theirs []string) {
	ours = []string{languageJob, "--workers", strconv.Itoa(c.workers), "--threads", strconv.Itoa(c.threads)}
	theirs = []string{languageText, "--no-validation"}
	for key, value := range map[string]int{
		"model.layers": c.layers, "model.width": c.width, "model.heads": c.heads, "model.inner": c.inner, "model.context": c.context,
		"batch": c.batch, "steps": c.steps, "optimizer.warmup": c.steps / 20,
	} {
		ours = append(ours, "--set", fmt.Sprint(key, "=", value))
		theirs = append(theirs, "--"+key[strings.Index(key, ".")+1:], strconv.Itoa(value))
	}
	return ours, theirs
}

func fineTuningSuite(b *bench) error {
	const environment, script, steps = "interop", "bench/peers/finetune.py", "5"
	ranks := slices.DeleteFunc([]string{"8", "0"}, func(rank string) bool { return !b.cases.MatchString("lora-" + rank) })
	if len(ranks) == 0 {
		return nil
	}
	if err := b.install(environment); err != nil {
		return err
	}
	folder := filepath.Join(b.scratch, "llama")
	peer := command{args: []string{b.pythonIn(environment), script}, env: []string{"OMP_NUM_THREADS=2"}}
	if _, err := peer.with("write", folder, languageText).output(); err != nil {
		return err
	}
	g := &grid{
		title: "Fine-tuning SmolLM2-135M's shape, in tokens a second, and a worker's peak memory",
		head:  []string{"Case", us, "transformers", "Ratio", "MiB", "transformers' MiB"},
	}
	for _, rank := range ranks {
		ours := []string{"--data", languageText, "--workers", "1", "--threads", "2"}
		for _, set := range []string{"data.task=language", "model.init=" + folder, "model.lora=" + rank, "batch=4", "steps=" + steps} {
			ours = append(ours, "--set", set)
		}
		speed, mib, err := b.race("lora-"+rank, ours, peer.with("train", folder, languageText, steps, rank))
		if err != nil {
			return err
		}
		g.add("lora-"+rank, figure(speed[0]), figure(speed[1]), times(speed[0]/speed[1]), figure(mib[0]), figure(mib[1]))
	}
	b.print(g)
	return nil
}
