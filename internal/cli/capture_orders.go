package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/stream/service"
	"github.com/tieout/tieout/internal/stream/state"
)

// ordering returns a command's work, which gives an order to a capture and says what follows from it.
func (f *captureFlags) ordering(order func(ctx context.Context, s *service.Service, args []string) (string, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return f.serving(cmd, args[0], func(ctx context.Context, s *service.Service) error {
			outcome, err := order(ctx, s, args[1:])
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), outcome)
			}
			return err
		})
	}
}

func captureSnapshotCommand(on *captureFlags) *cobra.Command {
	return on.onFeed(&cobra.Command{
		Use:     "snapshot FILE TABLE...",
		Short:   "Publish every row of some tables again, as for a new sink",
		Example: "  tieout capture snapshot payments.yaml trades",
		Args:    captureFile(1, -1),
		RunE: on.ordering(func(ctx context.Context, s *service.Service, args []string) (string, error) {
			tables, err := s.Capture.TablesNamed(args)
			if err != nil {
				return "", err
			}
			return "Every shard of " + strings.Join(tables, ", ") + " will be read again. Changes go on meanwhile.", s.Snapshot(ctx, tables)
		}),
	}, (*remote).snapshot)
}

func captureResyncCommand(on *captureFlags) *cobra.Command {
	return on.onFeed(&cobra.Command{
		Use:   "resync FILE SOURCE",
		Short: "Start a source afresh, after its log was lost",
		Long: `Start a source afresh, from the end of its log.

Consumers are told to remove the rows of its shards, and then get a new snapshot of them.
The single changes between its old position and now are never published.`,
		Example: "  tieout capture resync payments.yaml pay-007",
		Args:    captureFile(1, 1),
		RunE: on.ordering(func(ctx context.Context, s *service.Service, args []string) (string, error) {
			return "Source " + args[0] + " will start afresh. Its tables' safe points wait for its snapshot.", s.Resync(ctx, args[0])
		}),
	}, (*remote).resync)
}

func captureRetireCommand(on *captureFlags) *cobra.Command {
	var clear, force bool
	cmd := &cobra.Command{
		Use:   "retire FILE SOURCE[/DATABASE[.TABLE]]",
		Short: "Publish what a source or a shard has committed, and then stop capturing it",
		Example: `  tieout capture retire payments.yaml pay-007
  tieout capture retire payments.yaml pay-003/pay.trade_2019 --clear`,
		Args: captureFile(1, 1),
		RunE: on.ordering(func(ctx context.Context, s *service.Service, args []string) (string, error) {
			place := state.ParsePlace(args[0])
			switch {
			case !force:
				return args[0] + " is retired, and all that it committed before is published.", s.Retire(ctx, place, clear)
			case place.Source != args[0]:
				return "", errors.New("--force is for a whole source; to stop capturing one shard at once, name it in its table's except")
			}
			return args[0] + " is retired. If it is a PostgreSQL server that still runs, drop its replication slot.", s.Abandon(ctx, place.Source)
		}),
	}
	cmd.Flags().BoolVar(&clear, "clear", false, "tell consumers to remove its rows")
	cmd.Flags().BoolVar(&force, "force", false, "retire a source that cannot be reached, and give up what it has not published")
	cmd.MarkFlagsMutuallyExclusive("clear", "force")
	return on.onFeed(cmd, func(r *remote) (worded, error) { return r.retire(clear, force) })
}
