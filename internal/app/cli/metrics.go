package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/app/metrics"
	"github.com/lockstep/lockstep/internal/network/transport"
)

func (f *runFlags) addMetricsTo(command *cobra.Command) {
	command.Flags().StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics and /healthz over HTTP at `HOST:PORT`; port 0 is any free one")
}

// listenForMetrics takes the port before the run is touched, so that a wrong one costs nothing.
func (s *session) listenForMetrics(address string) (err error) {
	if address == "" {
		return nil
	}
	if err := checkAddress("--metrics", address); err != nil {
		return err
	}
	if s.metrics, err = net.Listen("tcp", address); err != nil {
		return badInput(fmt.Errorf("--metrics %s: %w", address, err))
	}
	return nil
}

// serveMetrics serves until stop is called. Its failure does not end the run.
func (s *session) serveMetrics(c *coordinator.Coordinator) (stop func()) {
	server := metrics.NewServer(c.Job().Steps, c.Status)
	server.ErrorLog = slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn)
	var serving sync.WaitGroup
	serving.Go(func() {
		// The server asks for no secret, so every client counts against the limit.
		if err := server.Serve(transport.LimitConnections(s.metrics)); !errors.Is(err, http.ErrServerClosed) {
			s.config.Logger.Error("metrics are no longer served", "reason", err)
		}
	})
	s.console.Notef("Serving metrics at http://%s/metrics", s.metrics.Addr())
	return func() {
		_ = server.Close()
		serving.Wait()
	}
}

// close releases the port of a session that never came to serve it.
func (s *session) close() {
	if s.metrics != nil {
		_ = s.metrics.Close()
	}
}
