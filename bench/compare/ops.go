package main

import (
	"fmt"
	"log"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// An opCase is an operation of package nn on a matrix.
type opCase struct {
	op          string
	rows, width int
}

// opCases returns the operations on the activations of a small transformer, and then any others.
func opCases(ops []string, others ...opCase) (cases []opCase) {
	for _, op := range ops {
		cases = append(cases, opCase{op, 768, 512})
	}
	return append(cases, others...)
}

var (
	float32Ops = opCases([]string{
		"SiLU", "GELUTanh", "Softplus", "LogSigmoid", "LogSoftmax", "RMSNorm", "SwiGLU",
		"SoftmaxCrossEntropyEach", "SigmoidCrossEntropyEach", "SquaredErrorEach", "AbsoluteErrorEach",
	}, opCase{"LogSoftmax", 4096, 10}, opCase{"RMSNorm", 768, 128}, opCase{"SoftmaxCrossEntropyEach", 4096, 10},
		opCase{"CausalAttention", 768, 768})
	float64Ops = opCases([]string{
		"GELU", "Sigmoid", "Tanh", "Exp", "Log", "Sqrt", "Softmax", "LayerNorm",
		"SoftmaxCrossEntropy", "SigmoidCrossEntropy", "SquaredError", "Mean", "Multiply", "Dropout",
	}, opCase{"MaskedSoftmax", 3072, 64})
)

func (c opCase) String() string { return fmt.Sprintf("%s/%dx%d", c.op, c.rows, c.width) }

func opsSuite(b *bench) error {
	for _, threads := range []int{1, 2} {
		if err := b.compareOps("Operations in float32 (each must reach 0.67×)", threads, float32Ops); err != nil {
			return err
		}
		if err := b.compareOps("The other operations", threads, float64Ops); err != nil {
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
		unit := 1e-9 * float64(c.rows*c.width)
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
