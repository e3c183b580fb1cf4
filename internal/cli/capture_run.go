package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/stream/metrics"
	"github.com/tieout/tieout/internal/stream/service"
	"github.com/tieout/tieout/internal/stream/spec"
)

func captureRunCommand(on *captureFlags) *cobra.Command {
	var address string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "capture FILE",
		Short: "Capture databases' changes into logical tables, and deliver them",
		Long: `Follow the logs of a file's sources, publish their changes and safe points, and
deliver them to its sinks, until Ctrl-C or SIGTERM. However it ends, the next
start goes on from where it was. Try "tieout capture check FILE" first.

A source or a sink that needs a person stops alone, and logs the cause and the
mend. The rest goes on. SIGHUP has the file read again.

Exit status:
  0  it was stopped by a signal
  2  it could not start`,
		Example: `  tieout capture check payments.yaml
  tieout capture payments.yaml --metrics 9464
  tieout capture status payments.yaml`,
		SuggestionsMinimumDistance: 2,
		Args:                       captureFile(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			log := newLog(cmd, asJSON)
			return on.with(cmd, args[0], func(ctx context.Context, c *spec.Capture) error {
				run := func(ctx context.Context, c *spec.Capture) error { return runCapture(ctx, on, c, address, log) }
				if err := service.Reloading(ctx, c, log, run); ctx.Err() == nil {
					return err
				}
				log.Info("ended", "cause", context.Cause(ctx))
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&address, "metrics", "", "serve Prometheus metrics at `ADDR`, as host:port, or as a port of this machine alone")
	cmd.Flags().BoolVar(&asJSON, "json", false, "log as JSON Lines")
	return cmd
}

func newLog(cmd *cobra.Command, asJSON bool) *slog.Logger {
	if asJSON {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

func runCapture(ctx context.Context, on *captureFlags, c *spec.Capture, address string, log *slog.Logger) error {
	s, err := service.Open(ctx, &on.resolver, c)
	if err != nil {
		return err
	}
	defer s.Close()
	if address != "" {
		server, err := metrics.Serve(address, s.Status)
		if err != nil {
			return err
		}
		defer server.Close()
		log.Info("serving metrics", "url", "http://"+server.Addr.String()+"/metrics")
	}
	log.Info("starting", "capture", c.Name, "sources", len(c.Sources), "tables", len(c.Tables), "sinks", len(c.Sinks))
	return s.Run(ctx, log)
}
