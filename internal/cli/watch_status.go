package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/watch/service"
	"github.com/tieout/tieout/internal/watch/status"
)

func watchStatusCommand(on *watchFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "status FILE",
		Short:   "Show how far a watch has read and checked, and what holds it back",
		Long:    "Show how far a watch has read and checked, and what holds it back.\nThe exit status is 1 if it is not running, or some part of it cannot go on.",
		Example: "  tieout watch status draw.yaml",
		Args:    watchFile(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			return on.with(cmd, args[0], func(ctx context.Context, s *service.Service) error {
				now, err := status.Read(ctx, s.Board, time.Now())
				if err != nil {
					return err
				}
				return conclude(cmd, present(cmd.OutOrStdout(), now, asJSON), !now.Healthy())
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return on.onFeed(cmd, (*remote).watchStatus)
}
