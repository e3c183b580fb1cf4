package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/account"
)

func proveCommand() *cobra.Command {
	var where booksFlags
	var q account.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "prove",
		Short: "Prove bank accounts from the balances of their statements",
		Long: `For each account and currency whose statements the books' runs have read, check
that the opening balance plus the movements is the closing balance, and that this
is the next opening balance. A missing, repeated or altered statement shows.

Bank formats bring their balances. For a plain table, say where they are with
balance: on its side.

Exit status:
  0  every account is proved
  1  one is not, or there are no balances
  2  it could not be checked`,
		Example: `  tieout prove --books books
  tieout prove --books books --account DE89370400440532013000 --from 2026-11-01 --through 2026-11-30`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return where.with(cmd, func(ctx context.Context, s books.Session) error {
				proof, err := account.Prove(ctx, s, q)
				if err != nil {
					return err
				}
				return conclude(cmd, present(cmd.OutOrStdout(), proof, asJSON), !proof.Proved)
			})
		},
	}
	where.add(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	addSeriesFilter(cmd, &q.Plan, &q.Partition)
	flags.StringVar(&q.Account, "account", "", "only the `ACCOUNT`, as its statements name it")
	flags.StringVar(&q.From, "from", "", "start at the business date `YYYY-MM-DD`")
	flags.StringVar(&q.Through, "through", "", "end with the business date `YYYY-MM-DD`")
	flags.BoolVar(&asJSON, "json", false, "print the proof as JSON")
	return where.remotely(cmd, func(r *remote) (worded, error) { return r.prove(q) })
}
