package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/lockstep/lockstep/internal/app/chart"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

const (
	// maxCharts keeps a PNG under 100 megapixels, and maxDefaultCharts is what one can take in at a glance.
	maxCharts        = 144
	maxDefaultCharts = 6
	// The room for charts that go to no terminal.
	defaultColumns, defaultRows = 80, 24
)

var imageWriters = map[string]func(io.Writer, []*chart.Chart) error{".svg": chart.WriteSVG, ".png": chart.WritePNG}

type plotFlags struct {
	tags   []string
	output string
	log    bool
}

func plotCommand() *cobra.Command {
	var f plotFlags
	command := &cobra.Command{
		Use:   "plot RUN...",
		Short: "Draw charts of runs, in the terminal or into a file",
		Long: `Draw a chart for each tag, such as train/loss, with a line for each run. RUN is
a run's folder, and "lockstep summaries RUN" lists its tags. In a PATTERN, *
stands for any text.`,
		Example: `  lockstep plot runs/first
  lockstep plot runs/first runs/second --tag '*/loss' --log -o loss.png`,
		Args: arguments(1, math.MaxInt),
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringSliceVar(&f.tags, "tag", nil, "draw the scalars that match `PATTERN`; can be repeated (default: train/loss and validation/*)")
	flags.StringVarP(&f.output, "output", "o", "", "write `FILE`, which ends in .svg or .png (default: draw in the terminal)")
	flags.BoolVar(&f.log, "log", false, "put the values on a log scale")
	return command
}

func (f *plotFlags) run(command *cobra.Command, dirs []string) (err error) {
	writeImage := imageWriters[strings.ToLower(filepath.Ext(f.output))]
	if f.output != "" && writeImage == nil {
		return badInput(fmt.Errorf("-o %s: want a name that ends in .svg or .png", f.output))
	}
	ctx := command.Context()
	var runs []*runview.Run
	defer func() {
		for _, run := range runs {
			err = errors.Join(err, run.Close())
		}
	}()
	for _, dir := range dirs {
		run, err := runview.Open(ctx, dir)
		if err != nil {
			return badInput(err)
		}
		runs = append(runs, run)
		if f.output == "" {
			continue
		}
		if err := checkOutputFile(ctx, dir, f.output); err != nil {
			return badInput(err)
		}
	}
	tags, err := f.chooseTags(command, runs)
	if err != nil {
		return badInput(err)
	}
	charts := make([]*chart.Chart, len(tags))
	for i, tag := range tags {
		charts[i] = &chart.Chart{Title: tag, Log: f.log}
		for style, run := range runs {
			if err := addLine(ctx, charts[i], run, dirs[style], style); err != nil {
				return err
			}
		}
	}

	out := command.OutOrStdout()
	if writeImage == nil {
		return chart.WriteText(out, charts, screenOf(out))
	}
	if err := writeWhole(f.output, func(w io.Writer) error { return writeImage(w, charts) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.output, err)
	}
	_, err = fmt.Fprintf(out, "%s: %s\n", report.Printable(f.output), plural(len(charts), "chart"))
	return err
}

func (f *plotFlags) chooseTags(command *cobra.Command, runs []*runview.Run) ([]string, error) {
	if len(f.tags) == 0 {
		tags, err := scalarTags(command.Context(), runs, "*")
		if errors.Is(err, store.ErrUnknownTag) {
			return nil, errors.New("there is nothing to draw: no summary has been written")
		}
		if tags = defaultTags(tags); len(tags) > maxDefaultCharts {
			report.NewConsole(command.ErrOrStderr()).Notef("Drawing %d of %d tags; choose others with --tag", maxDefaultCharts, len(tags))
			tags = tags[:maxDefaultCharts]
		}
		return tags, err
	}
	var tags []string
	for _, pattern := range f.tags {
		matches, err := scalarTags(command.Context(), runs, pattern)
		if err != nil {
			return nil, err
		}
		for _, tag := range matches {
			if !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
			if len(tags) > maxCharts {
				return nil, fmt.Errorf("--tag %s makes more than %d charts; choose fewer", pattern, maxCharts)
			}
		}
	}
	return tags, nil
}

// defaultTags prefers the metrics of the built-in models, and then all but the timings.
func defaultTags(tags []string) []string {
	for _, unwanted := range []func(string) bool{
		func(tag string) bool { return tag != "train/loss" && !strings.HasPrefix(tag, "validation/") },
		func(tag string) bool { return !protocol.IsReproducible(tag) },
	} {
		if kept := slices.DeleteFunc(slices.Clone(tags), unwanted); len(kept) > 0 {
			return kept
		}
	}
	return tags
}

// scalarTags returns the scalars that match a pattern in any of the runs. It is an error if there are none.
func scalarTags(ctx context.Context, runs []*runview.Run, pattern string) ([]string, error) {
	found := map[string]bool{}
	var unknown, otherKind error
	for _, run := range runs {
		tags, err := run.Tags(ctx, runview.Query{Tags: []string{pattern}})
		if err != nil && !errors.Is(err, store.ErrUnknownTag) {
			return nil, err
		}
		unknown = cmp.Or(unknown, err)
		for _, tag := range tags {
			if tag.Kind == summary.KindScalar {
				found[tag.Name] = true
			} else if otherKind == nil {
				otherKind = fmt.Errorf("only scalars can be drawn, and %s is of the kind %s", tag.Name, tag.Kind)
			}
		}
	}
	if len(found) == 0 {
		return nil, cmp.Or(otherKind, unknown, store.ErrUnknownTag)
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// addLine draws a run's points of the chart's tag, if it has any.
func addLine(ctx context.Context, c *chart.Chart, run *runview.Run, name string, style int) error {
	var line *chart.Line
	for p, err := range run.Points(ctx, runview.Query{Tags: []string{c.Title}}) {
		if err != nil && !errors.Is(err, store.ErrUnknownTag) {
			return err
		}
		if p.Value.Kind() != summary.KindScalar {
			break
		}
		if line == nil {
			line = c.AddLine(name, style)
		}
		line.Add(p.Step, p.Value.Scalar())
	}
	return nil
}

func screenOf(out io.Writer) chart.Screen {
	if file, ok := out.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return chart.Screen{Columns: columns, Rows: rows, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
		}
	}
	columns, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err != nil || columns < 1 || columns > math.MaxUint16 {
		columns = defaultColumns
	}
	return chart.Screen{Columns: columns, Rows: defaultRows}
}
