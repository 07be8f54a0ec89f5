package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/report"
)

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

// choice is the value of a flag that takes one of a few words. It is empty unless the flag is given.
type choice struct {
	words []string
	word  string
}

func (c *choice) Type() string   { return "string" }
func (c *choice) String() string { return c.word }

func (c *choice) Set(text string) error {
	if c.word = strings.ToLower(text); !slices.Contains(c.words, c.word) {
		return fmt.Errorf("want one of %s", strings.Join(c.words, ", "))
	}
	return nil
}

// logFlags are the flags of every command that logs.
type logFlags struct{ level, format choice }

func (f *logFlags) addTo(command *cobra.Command, defaultLevel string) {
	f.level.words, f.format.words = []string{"debug", "info", "warn", "error"}, []string{"text", "json"}
	command.Flags().Var(&f.level, "log-level", "log from `LEVEL` up: debug, info, warn or error (default: "+defaultLevel+")")
	command.Flags().Var(&f.format, "log-format", "the `FORMAT` of the log on standard error: text or json (default: text)")
}

// logger returns a logger for the level of --log-level. Without that flag, it uses level.
func (f *logFlags) logger(w io.Writer, level slog.Level) *slog.Logger {
	if asked, ok := logLevels[f.level.word]; ok {
		level = asked
	}
	if f.format.word == "json" {
		return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}

// args passes the flags on to a worker process.
func (f *logFlags) args() (args []string) {
	if f.level.word != "" {
		args = append(args, "--log-level", f.level.word)
	}
	if f.format.word != "" {
		args = append(args, "--log-format", f.format.word)
	}
	return args
}

// consoleOutput returns the writer for notes and progress. With --log-format json it turns them into
// log records, so that standard error holds only JSON.
func (f *logFlags) consoleOutput(stderr io.Writer) io.Writer {
	if f.format.word != "json" {
		return stderr
	}
	return jsonLines{stderr, f.logger(stderr, slog.LevelInfo)}
}

// jsonLines is a writer that takes one line at a time. It passes JSON records on, and wraps any other line in a record.
type jsonLines struct {
	out   io.Writer
	notes *slog.Logger
}

func (j jsonLines) Write(line []byte) (int, error) {
	if report.IsJSONRecord(line) {
		return j.out.Write(line)
	}
	j.notes.Info(strings.TrimSpace(string(line)))
	return len(line), nil
}

func logEvent(logger *slog.Logger, e coordinator.Event) {
	level := slog.LevelInfo
	if e.Kind == coordinator.Step {
		level = slog.LevelDebug
	}
	ctx := context.Background()
	if !logger.Enabled(ctx, level) {
		return
	}
	named := "worker"
	if e.Kind == coordinator.Standby {
		named = "leader"
	}
	attrs := []slog.Attr{
		slog.Int64("step", e.Step), slog.String(named, e.Name), slog.Int("pid", e.PID),
		slog.String("address", e.Address), slog.String("reason", e.Reason),
	}
	attrs = slices.DeleteFunc(attrs, func(a slog.Attr) bool { return a.Value.Equal(slog.IntValue(0)) || a.Value.String() == "" })
	logger.LogAttrs(ctx, level, string(e.Kind), attrs...)
}
