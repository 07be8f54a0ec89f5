package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/lockstep/lockstep/internal/data/table"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
)

// standardInput stands for it in place of a file's name.
const standardInput = "-"

// spellingKeys are the keys of a job that say how a table is written, which predict and eval take too.
type spellingKeys struct {
	Data struct {
		Decimal      string   `toml:"decimal"`
		DateOrder    string   `toml:"date_order"`
		CenturyStart int      `toml:"century_start"`
		Encoding     string   `toml:"encoding"`
		Missing      []string `toml:"missing"`
		Quoting      *bool    `toml:"quoting"`
	} `toml:"data"`
}

// spellingExamples show each of those keys as a flag.
var spellingExamples = map[string]string{
	"data.decimal": "data.decimal=.", "data.date_order": "data.date_order=dmy", "data.century_start": "data.century_start=1930",
	"data.encoding": "data.encoding=windows-1252", "data.missing": `'data.missing=["unknown"]'`, "data.quoting": "data.quoting=false",
}

var dataKey = regexp.MustCompile(`\bdata\.[a-z_]+`)

// inFlags adds to a message how the key that it names is given to predict or eval.
func inFlags(message string) string {
	for _, key := range dataKey.FindAllString(message, -1) {
		if example, ok := spellingExamples[key]; ok {
			return message + "; here a key is a flag, as in --set " + example
		}
	}
	return message
}

// rowsInput opens the FILE arguments of predict and eval.
type rowsInput struct {
	sets  []string
	files []*os.File
}

func (in *rowsInput) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&in.sets, "set", nil, "say how the table is written, as `KEY=VALUE`, such as data.date_order=dmy")
}

func (in *rowsInput) close() {
	for _, file := range in.files {
		_ = file.Close() // only read
	}
}

func (in *rowsInput) openFile(command *cobra.Command, path string) (stream.File, error) {
	if path == standardInput {
		return stream.File{Name: "standard input", Content: command.InOrStdin()}, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return stream.File{}, fmt.Errorf("%s is a folder, not a file of rows; usage: %s", path, command.UseLine())
	}
	file, err := os.Open(path)
	if err != nil {
		return stream.File{}, err
	}
	in.files = append(in.files, file)
	return stream.File{Name: path, Content: file}, nil
}

// open returns the rows of a table or an array, and their name for messages. Only an array has labels.
func (in *rowsInput) open(command *cobra.Command, e *encode.Encoder, paths []string, labels string, o data.TableOptions) (_ *encode.Rows, name string, err error) {
	if e.Recipe().Array == nil {
		if labels != "" {
			return nil, "", fmt.Errorf("--labels: %w", data.ErrLabelsOfTable(e))
		}
		return in.openTable(command, e, paths, o)
	}
	if err := in.checkNoTable(paths, o.Keep); err != nil {
		return nil, "", err
	}
	file, err := in.openFile(command, paths[0])
	var labelFile stream.File
	if err == nil && labels != "" {
		labelFile, err = in.openFile(command, labels)
	}
	if err != nil {
		return nil, "", err
	}
	rows, err := data.OpenArray(e, file, labelFile.Content, o.WithTargets)
	return rows, file.Name, err
}

// checkNoTable refuses what only a table can have.
func (in *rowsInput) checkNoTable(paths, keep []string) error {
	switch {
	case len(paths) > 1:
		return fmt.Errorf("unexpected argument %q; only a table may be several files", paths[1])
	case len(in.sets) > 0:
		return errors.New("--set says how a table is written, and this model takes no table")
	case len(keep) > 0:
		return errors.New("--keep names the columns of a table, and this model takes no table")
	}
	return nil
}

func (in *rowsInput) openTable(command *cobra.Command, e *encode.Encoder, paths []string, o data.TableOptions) (_ *encode.Rows, name string, err error) {
	if e, err = in.respell(e); err != nil {
		return nil, "", err
	}
	if len(paths) > 1 && slices.Contains(paths, standardInput) {
		return nil, "", errors.New("standard input cannot be one of several files")
	}
	listing, err := table.List(paths)
	if err != nil {
		return nil, "", err
	}
	for _, note := range listing.Notes() {
		command.PrintErrln(report.Printable(note))
	}
	var files []table.File
	for _, part := range listing.Parts {
		file, err := in.openFile(command, part.Path)
		if err != nil {
			return nil, "", err
		}
		files = append(files, table.File{File: file, Partition: part.Partition})
	}
	rows, err := data.OpenTable(e, files, o)
	return rows, table.Name(files), err
}

// respell applies the flags --set.
func (in *rowsInput) respell(e *encode.Encoder) (*encode.Encoder, error) {
	if len(in.sets) == 0 {
		return e, nil
	}
	var keys spellingKeys
	var given encode.Spelling
	rules := jobfile.Rules{Finish: func(*jobfile.Reader) error {
		d := keys.Data
		given = encode.Spelling{Decimal: d.Decimal, DateOrder: d.DateOrder, CenturyStart: d.CenturyStart, Encoding: d.Encoding, Missing: d.Missing, Quoting: d.Quoting}
		return given.Check()
	}}
	if err := jobfile.Parse(&keys, rules, "", "", in.sets); err != nil {
		return nil, err
	}
	return e.WithSpelling(given)
}

// badRows is badInput for a fault that a key may settle.
func badRows(err error) error {
	if message := inFlags(err.Error()); message != err.Error() && !strings.HasPrefix(message, "--set") {
		err = errors.New(message)
	}
	return badInput(err)
}

func warn(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		command.PrintErrln("Warning: " + report.Printable(warning))
	}
}

func warnOfRows(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		warn(command, []string{inFlags(warning)})
	}
}
