// Command compare times Lockstep beside NumPy, PyTorch and TensorFlow, and prints
// Markdown tables of ratios. It runs from the root of the checkout, and installs
// the peers on first use, for which it needs micromamba.
//
// The contestants take turns, round after round, so that a drift in the
// machine's speed falls on all alike. Each figure is the median of its rounds.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// environments names the conda environment that holds each peer.
var environments = map[string]string{"numpy": "torch", "torch": "torch", "tf": "tf"}

var suites = map[string]func(*bench) error{
	"matmul": matmulSuite, "shapes": shapesSuite, "ops": opsSuite, "train": trainSuite, "exchange": exchangeSuite,
	"footprint": footprintSuite, "growth": growthSuite, "recovery": recoverySuite, "safeguards": safeguardsSuite, "links": linksSuite,
	"language": languageSuite, "finetune": fineTuningSuite, "image": imageSuite, "machines": machinesSuite, "tables": tablesSuite,
}

// A section is one table of the output.
type section interface{ markdown() string }

// bench is what all suites share.
type bench struct {
	peers     []string
	cases     *regexp.Regexp
	casesFile string
	rounds    int
	peersDir  string
	scratch   string
	printed   int
	// workerMiB keeps the peak memory of the train suite's runs for the footprint suite.
	workerMiB map[entry][]float64
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("compare: ", err)
	}
}

func run() (err error) {
	b := bench{workerMiB: map[entry][]float64{}}
	suiteList := flag.String("suites", "matmul,shapes,ops,train,language,finetune,image,exchange,footprint,growth,tables,recovery,safeguards,links,machines", "what to time")
	peerList := flag.String("peers", "numpy,torch,tf", "whom to compare with; all suites but matmul, shapes, growth, tables, recovery and safeguards need torch")
	cases := flag.String("cases", "", "time only the cases whose names match this `regexp`")
	flag.StringVar(&b.casesFile, "cases-file", "bench/peers/matmul-cases.json", "the cases of the matmul suite")
	flag.IntVar(&b.rounds, "rounds", 3, "how many turns each contestant gets")
	flag.Parse()

	if b.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if b.cases, err = regexp.Compile(*cases); err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	if b.peers, err = choose("-peers", *peerList, environments); err != nil {
		return err
	}
	chosen, err := choose("-suites", *suiteList, suites)
	if err != nil {
		return err
	}
	for _, name := range []string{"ops", "train", "language", "finetune", "image", "exchange", "footprint", "links", "machines"} {
		if slices.Contains(chosen, name) && !slices.Contains(b.peers, "torch") {
			return fmt.Errorf("the %s suite needs the peer torch; add it to -peers, or use -suites matmul", name)
		}
	}
	for _, peer := range b.peers {
		if err := b.install(environments[peer]); err != nil {
			return err
		}
	}
	if b.scratch, err = os.MkdirTemp("", "lockstep-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	for _, name := range chosen {
		if err := suites[name](&b); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if b.printed == 0 {
		return fmt.Errorf("no case matches -cases %q", *cases)
	}
	return nil
}

func (b *bench) print(s section) {
	fmt.Println(s.markdown())
	b.printed++
}

// choose splits a list of names, all of which must be known.
func choose[V any](flagName, list string, known map[string]V) ([]string, error) {
	names := strings.Split(list, ",")
	for _, name := range names {
		if _, ok := known[name]; !ok {
			return nil, fmt.Errorf("%s: unknown name %q", flagName, name)
		}
	}
	return names, nil
}

func (b *bench) install(environment string) error {
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		cache = filepath.Join(home, ".cache")
	}
	b.peersDir = filepath.Join(cache, "lockstep", "peers")
	_, err := command{args: []string{"bash", "bench/peers/install.sh", b.peersDir, environment}}.output()
	return err
}

// cache stands in for the user's, so that generated data leaves nothing behind.
func (b *bench) cache() string { return filepath.Join(b.scratch, "cache") }

func (b *bench) python(peer string) string { return b.pythonIn(environments[peer]) }

func (b *bench) pythonIn(environment string) string {
	return filepath.Join(b.peersDir, environment, "bin", "python")
}

// build compiles one of our commands, so that no turn waits for the compiler.
func (b *bench) build(pkg string) (string, error) {
	binary := filepath.Join(b.scratch, filepath.Base(pkg))
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	_, err := command{args: []string{"go", "build", "-o", binary, pkg}}.output()
	return binary, err
}
