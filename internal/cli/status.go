package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/status"
)

func statusCommand() *cobra.Command {
	var on booksFlags
	var options status.Options
	var asJSON, failOnBreaks bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show plans by dates, with open amounts and ages",
		Long: `Show which dates of each plan ran, were skipped, restated, adjusted or closed,
and what is still open. A plan's partitions are added up; with --plan, each
also has a row.

Exit status:
  0  the status was shown
  1  with --fail-on-breaks: some open breaks are overdue
  2  it could not be shown`,
		Example: `  tieout status --books books
  tieout status --books books --plan bank-vs-ledger --from 2026-11-01
  tieout status --books books --fail-on-breaks --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				report, err := status.Of(ctx, s, options)
				if err == nil {
					err = present(cmd.OutOrStdout(), report, asJSON)
				}
				if err == nil && failOnBreaks && report.Overdue+report.LiveOverdue > 0 {
					return exitStatus(exitBreaks)
				}
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addSeriesFilter(cmd, &options.Plan, &options.Partition)
	addDatesFilter(cmd, &options.From, &options.Through, &options.AsOf)
	flags.BoolVar(&failOnBreaks, "fail-on-breaks", false, "exit with status 1 if an open break is overdue")
	flags.BoolVar(&asJSON, "json", false, "print the status as JSON, with every date and partition")
	on.add(cmd)
	return on.remotely(cmd, func(r *remote) (worded, error) { return r.status(options, failOnBreaks) })
}
