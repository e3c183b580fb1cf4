package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/recon/report"
)

func closeCommand() *cobra.Command {
	var on booksFlags
	var options period.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "close --through DATE",
		Short: "Lock the books through a date",
		Long: `Lock the books through a date, for good. After that, a corrected file for a
closed date restates nothing: it enters the open period as an adjustment.
Open breaks stay open, and carry on.`,
		Example: `  tieout close --books books --through 2026-11 --dry-run
  tieout close --books books --through 2026-11-30 --plan bank-vs-ledger`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 || options.Through == "" {
				return errors.New("name the last date or the month to close, as in: tieout close --through 2026-11-30")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				closing, err := period.Close(ctx, s, options)
				if err != nil {
					return err
				}
				warnOfClosing(cmd, closing)
				return present(cmd.OutOrStdout(), closing, asJSON)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Through, "through", "", "the last `DATE` to close, or a month such as 2026-11")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "date" { // as a run spells it
			return "through"
		}
		return pflag.NormalizedName(name)
	})
	addSeriesFilter(cmd, &options.Plan, &options.Partition)
	flags.BoolVar(&options.DryRun, "dry-run", false, "show what would be closed, and the warnings, but change nothing")
	flags.BoolVar(&asJSON, "json", false, "print what was closed as JSON")
	on.add(cmd)
	return on.remotely(cmd, func(r *remote) (worded, error) { return r.closePeriod(options) })
}

func warnOfClosing(cmd *cobra.Command, closing *period.Closing) {
	for _, warning := range closing.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "tieout: warning:", report.Printable(warning))
	}
}
