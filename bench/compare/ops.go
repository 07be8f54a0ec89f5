package main

import (
	"fmt"
	"log"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// An opCase is an operation of package nn on a matrix, or on some images.
type opCase struct {
	op   string
	dims []int
}

func on(op string, dims ...int) opCase { return opCase{op, dims} }

// opCases returns the operations on the activations of a small transformer, and then any others.
func opCases(ops []string, others ...opCase) (cases []opCase) {
	for _, op := range ops {
		cases = append(cases, on(op, 768, 512))
	}
	return append(cases, others...)
}

var (
	float32Ops = opCases([]string{
		"SiLU", "GELUTanh", "Softplus", "LogSigmoid", "LogSoftmax", "RMSNorm", "SwiGLU",
		"SoftmaxCrossEntropyEach", "SigmoidCrossEntropyEach", "SquaredErrorEach", "AbsoluteErrorEach",
	}, on("LogSoftmax", 4096, 10), on("RMSNorm", 768, 128), on("SoftmaxCrossEntropyEach", 4096, 10),
		on("CausalAttention", 768, 768))
	float64Ops = opCases([]string{
		"GELU", "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Softmax", "LayerNorm",
		"SoftmaxCrossEntropy", "SigmoidCrossEntropy", "SquaredError", "Mean", "Multiply", "Dropout",
	}, on("MaskedSoftmax", 3072, 64))
	// The names give a window's size and stride, and a convolution's output channels.
	imageOps = []opCase{
		on("Conv1x1s1to128", 16, 28, 28, 64), on("Conv1x1s2to128", 16, 28, 28, 64),
		on("Conv3x3s1to32", 16, 28, 28, 1), on("Conv3x3s1to64", 16, 28, 28, 64), on("Conv3x3s1to256", 16, 7, 7, 256), on("Conv3x3s2to128", 16, 28, 28, 64),
		on("Conv5x5s1to64", 16, 28, 28, 32), on("Conv5x5s2to27", 16, 45, 37, 13),
		on("Conv7x7s1to32", 16, 28, 28, 16), on("Conv7x7s2to64", 4, 128, 128, 3),
		on("MaxPool2x2s2", 16, 28, 28, 64), on("MaxPool3x3s2", 4, 64, 64, 64), on("AvgPool2x2s2", 16, 28, 28, 64), on("GlobalAvgPool", 16, 7, 7, 256),
		on("BatchNorm", 16, 28, 28, 64), on("BatchNorm", 16, 45, 37, 13),
	}
)

func (c opCase) String() string { return c.op + "/" + joinNumbers(c.dims, "x") }

func (c opCase) entries() int {
	entries := 1
	for _, dim := range c.dims {
		entries *= dim
	}
	return entries
}

func opsSuite(b *bench) error {
	for _, threads := range []int{1, 2} {
		if err := b.compareOps("Operations in float32 (each must reach 0.67×)", threads, float32Ops); err != nil {
			return err
		}
		if err := b.compareOps("The other operations", threads, float64Ops); err != nil {
			return err
		}
		if err := b.compareOps("Operations on images", threads, imageOps); err != nil {
			return err
		}
	}
	return b.compareSteps()
}

func (b *bench) compareOps(title string, threads int, cases []opCase) error {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c opCase) bool { return !b.cases.MatchString(c.String()) })
	var names []string
	for _, c := range cases {
		names = append(names, c.String()+"/forward", c.String()+"/both")
	}
	seconds, err := b.timeOps(threads, names)
	if err != nil || len(names) == 0 {
		return err
	}
	g := &grid{
		title: fmt.Sprintf("%s on %s, in ns an entry", title, english.Plural(threads, "thread", "")),
		head:  []string{"Case", "Forward", "torch", "Ratio", "With backward", "torch", "Ratio"},
	}
	for i, c := range cases {
		unit := 1e-9 * float64(c.entries())
		g.add(slices.Concat([]string{c.String()}, timeCells(seconds, names[2*i], unit), timeCells(seconds, names[2*i+1], unit))...)
	}
	b.print(g)
	return nil
}

func (b *bench) compareSteps() error {
	names := slices.DeleteFunc([]string{"autoencoder", "gpt"}, func(name string) bool { return !b.cases.MatchString(name) })
	g := &grid{title: "A whole step, in ms", head: []string{"Case", us, "torch", "Ratio"}}
	for _, threads := range []int{1, 2} {
		seconds, err := b.timeOps(threads, names)
		if err != nil || len(names) == 0 {
			return err
		}
		for _, name := range names {
			g.add(append([]string{name + ", " + english.Plural(threads, "thread", "")}, timeCells(seconds, name, 1e-3)...)...)
		}
	}
	b.print(g)
	return nil
}

// timeOps returns a table of seconds.
func (b *bench) timeOps(threads int, names []string) (table, error) {
	seconds := newTable("", names, []string{"torch"})
	binary, err := b.build("./bench/ops")
	if err != nil || len(names) == 0 {
		return seconds, err
	}
	programs := map[string][]string{us: {binary}, "torch": {b.python("torch"), "bench/peers/ops.py"}}
	for round := range b.rounds {
		for _, who := range seconds.contestants() {
			log.Printf("%s and the rest on %s, round %d: %s", names[0], english.Plural(threads, "thread", ""), round+1, who)
			found, err := command{args: slices.Concat(programs[who], []string{strconv.Itoa(threads)}, names)}.measure()
			if err != nil {
				return seconds, err
			}
			for _, m := range found {
				seconds.add(m.Name, who, m.Seconds)
			}
		}
	}
	return seconds, nil
}

func timeCells(seconds table, name string, unit float64) []string {
	ours, theirs := seconds.median(name, us), seconds.median(name, "torch")
	return []string{fmt.Sprintf("%.2f", ours/unit), fmt.Sprintf("%.2f", theirs/unit), times(theirs / ours)}
}
