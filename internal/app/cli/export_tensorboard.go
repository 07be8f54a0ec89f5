package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/app/tensorboard"
	"github.com/lockstep/lockstep/runview"
)

func exportTensorBoard(command *cobra.Command, dir, folder string) (err error) {
	ctx, path := command.Context(), filepath.Join(folder, tensorboard.FileName)
	run, err := runview.Open(ctx, dir)
	if err != nil {
		return badInput(err)
	}
	defer func() { err = errors.Join(err, run.Close()) }()
	if err := checkOutputFile(ctx, dir, path); err != nil {
		return badInput(err)
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return badInput(err)
	}
	var count int64
	err = writeWhole(path, func(w io.Writer) (err error) {
		count, err = tensorboard.Write(w, run.Points(ctx, runview.Query{}), time.Now())
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	_, err = fmt.Fprintf(command.OutOrStdout(), "%s: %s\n", report.Printable(path), plural(count, "point"))
	return err
}
