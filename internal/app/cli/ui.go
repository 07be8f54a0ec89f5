package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/app/page"
	"github.com/lockstep/lockstep/runview"
)

type uiFlags struct{ listen string }

func uiCommand() *cobra.Command {
	var f uiFlags
	command := &cobra.Command{
		Use:   "ui RUN...",
		Short: "Serve a page with live charts of runs, for a browser on this machine",
		Example: `  lockstep ui runs/first
  lockstep ui runs/first runs/second --listen 127.0.0.1:8080`,
		Args: arguments(1, math.MaxInt),
		RunE: f.run,
	}
	command.Flags().StringVar(&f.listen, "listen", "127.0.0.1:0", "the loopback `ADDRESS` to serve on; port 0 takes a free one")
	return command
}

func (f *uiFlags) run(command *cobra.Command, dirs []string) error {
	var runs []page.Run
	for _, dir := range dirs {
		view, err := runview.Open(command.Context(), dir)
		if err != nil {
			return badInput(err)
		}
		defer func() { _ = view.Close() }() // nothing was written
		runs = append(runs, page.Run{Name: filepath.Clean(dir), View: view})
	}
	listener, err := page.Listen(f.listen)
	if err != nil {
		return badInput(fmt.Errorf("--listen: %w", err))
	}
	server := &http.Server{Handler: page.Handler(runs), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(signalsOf(command.Context()).orderly(command.Context()), func() { _ = server.Close() })
	if _, err := fmt.Fprintf(command.OutOrStdout(), "Open http://%s/ in a browser. Ctrl-C stops serving.\n", listener.Addr()); err != nil {
		return errors.Join(err, listener.Close())
	}
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
