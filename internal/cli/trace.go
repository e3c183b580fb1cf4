package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/trace"
)

func traceCommand() *cobra.Command {
	var where booksFlags
	var q trace.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trace VALUE",
		Short: "Follow an order through a chain of plans to its bank credit, or back",
		Long: `Find the rows that have a value in any field, or the row of an ID. Show what they
were matched with, and follow those rows into the plans that have the same records.
A plan names the one before it with continues: on a side.

The search goes from the newest date back, and without --from ends 31 days before
its first hit. The flags limit where a trace starts, and not where it leads.

Exit status:
  0  every row that was followed is matched
  1  nothing was found, or the chain stops early
  2  it could not be traced`,
		Example: `  tieout trace ORD-1042 --books books
  tieout trace PAYOUT-77 --books books --side bank --all --json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one value to trace, as in: %s ORD-1042", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Value = args[0]
			return where.with(cmd, func(ctx context.Context, s books.Session) error {
				t, err := trace.Follow(ctx, s, q)
				if err != nil {
					return err
				}
				return conclude(cmd, present(cmd.OutOrStdout(), t, asJSON), !t.Complete)
			})
		},
	}
	where.add(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	addSeriesFilter(cmd, &q.Plan, &q.Partition)
	flags.StringVar(&q.Side, "side", "", "search only the side `NAME`")
	flags.StringVar(&q.Field, "field", "", "search only the field `NAME`")
	flags.StringVar(&q.From, "from", "", "search back to the business date `YYYY-MM-DD`")
	flags.StringVar(&q.Through, "through", "", "search no later than the business date `YYYY-MM-DD`")
	flags.BoolVar(&q.All, "all", false, "list every row and match, and not just the first 10")
	flags.BoolVar(&asJSON, "json", false, "print the trace as JSON")
	return where.remotely(cmd, func(r *remote) (worded, error) { return r.trace(q) })
}
