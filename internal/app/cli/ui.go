package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/page"
	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/programs/matmul"
	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

type uiFlags struct{ listen string }

func uiCommand() *cobra.Command {
	var f uiFlags
	command := &cobra.Command{
		Use:   "ui [RUN...]",
		Short: "Compare and follow runs in a browser",
		Long: `Serve a page with a table of runs and their charts, for a browser on this
machine. Each RUN is a run's folder, or a folder of runs, in which new runs
appear by themselves. The default is the folder "runs".`,
		Example: `  lockstep ui
  lockstep ui runs/first runs/second --listen 127.0.0.1:8080`,
		Args: arguments(0, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to serve on; port 0 takes a free one")
	return command
}

func (f *uiFlags) run(command *cobra.Command, args []string) error {
	paths, err := pathsToShow(command, args)
	if err != nil {
		return badInput(err)
	}
	listener, err := page.Listen(f.listen)
	if err != nil {
		return badInput(fmt.Errorf("--listen: %w", err))
	}
	ctx := signalsOf(command.Context()).orderly(command.Context())
	handler := page.Handler(ctx, page.Config{Paths: paths, Resume: resumeStored})
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if _, err := fmt.Fprintf(command.OutOrStdout(), "Open http://%s/ in a browser. Ctrl-C stops serving.\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// pathsToShow returns the folders among args. It leaves out files, as runs/* may match some, but refuses a name that is mistyped.
func pathsToShow(command *cobra.Command, args []string) (paths []string, err error) {
	if len(args) == 0 {
		return []string{runsFolder}, nil
	}
	var files []string
	for _, path := range args {
		if _, err := os.Lstat(path); err != nil && filepath.Clean(path) != runsFolder { // The first run will make that one.
			return nil, whyNoRun(command.Context(), path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			files = append(files, path)
		} else {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, whyNoRun(command.Context(), files[0])
	}
	for _, file := range files {
		report.NewConsole(command.ErrOrStderr()).Notef("Leaving out %s: it is a file, and a run is a folder", file)
	}
	return paths, nil
}

// whyNoRun returns the error of opening path, which names the nearest run.
func whyNoRun(ctx context.Context, path string) error {
	run, err := runview.Open(ctx, path)
	if err != nil {
		return err
	}
	return errors.Join(fmt.Errorf("%s has only just appeared; try again", path), run.Close())
}

// resumeStored returns no command for a run that has no job file, such as one of package cluster, or whose result is not in its folder.
func resumeStored(dir string, job store.Job) string {
	if job.Source == "" || job.Program == matmul.Name {
		return ""
	}
	return resumeCommand(dir)
}
