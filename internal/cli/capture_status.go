package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/stream/service"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/status"
)

// serving is with, for work that needs the capture's bus.
func (f *captureFlags) serving(cmd *cobra.Command, path string, work func(context.Context, *service.Service) error) error {
	return f.with(cmd, path, func(ctx context.Context, c *spec.Capture) error {
		s, err := service.Open(ctx, &f.resolver, c)
		if err != nil {
			return err
		}
		defer s.Close()
		return work(ctx, s)
	})
}

type captureStatus struct {
	*status.Status
	shards bool
}

func (s captureStatus) WriteText(w io.Writer) error { return s.Status.WriteText(w, s.shards) }

func captureStatusCommand(on *captureFlags) *cobra.Command {
	var shards, asJSON bool
	cmd := &cobra.Command{
		Use:     "status FILE",
		Short:   "Show safe points, sources and sinks, and what holds any of them back",
		Long:    "Show safe points, sources and sinks, and what holds any of them back.\nThe exit status is 1 if anything is stopped, stalled or not being captured.",
		Example: "  tieout capture status payments.yaml --shards",
		Args:    captureFile(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			return on.serving(cmd, args[0], func(ctx context.Context, s *service.Service) error {
				now, err := s.Status(ctx)
				if err != nil {
					return err
				}
				unnamed := s.NameOwners(ctx, now) // the rest is worth showing without them
				if err := present(cmd.OutOrStdout(), captureStatus{now, shards}, asJSON); err != nil {
					return err
				}
				return conclude(cmd, unnamed, !now.Healthy())
			})
		},
	}
	cmd.Flags().BoolVar(&shards, "shards", false, "list every shard")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return on.onFeed(cmd, func(r *remote) (worded, error) { return r.captureStatus(shards) })
}
