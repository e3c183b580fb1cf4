package cli

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/server/routes/settlements"
)

// settleAnswer is what a settle command prints.
type settleAnswer interface{ WriteText(io.Writer) error }

// answering returns a command's work: to print what ask finds in the books.
func (f *settleFlags) answering(ask func(ctx context.Context, s books.Session, arg string) (settleAnswer, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return f.with(cmd, func(ctx context.Context, s books.Session) error {
			answer, err := ask(ctx, s, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return present(cmd.OutOrStdout(), answer, f.asJSON)
		})
	}
}

func (f *settleFlags) show() *cobra.Command {
	var id int64
	return f.remotely(&cobra.Command{
		Use: "show ID", Short: "Show a settlement's balances, payments and accounts", Args: oneSettlement(&id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.withPapers(cmd, false, func(ctx context.Context, s books.Session) (*settle.Settlement, error) { return settle.Show(ctx, s, id) })
		},
	}, f.remotePapers(false, func(r *remote) (*settle.Settlement, error) { return r.settlement(id) }))
}

func (f *settleFlags) list() *cobra.Command {
	return f.remotely(&cobra.Command{
		Use: "list [NAME]", Short: "List the settlements, or those of some terms", Args: cobra.MaximumNArgs(1),
		RunE: f.answering(func(ctx context.Context, s books.Session, name string) (settleAnswer, error) {
			return settle.List(ctx, s, name)
		}),
	}, (*remote).listSettlements)
}

func (f *settleFlags) owed() *cobra.Command {
	return f.remotely(&cobra.Command{
		Use: "owed [NAME]", Short: "Add up the approved settlements by party and currency", Args: cobra.MaximumNArgs(1),
		RunE: f.answering(func(ctx context.Context, s books.Session, name string) (settleAnswer, error) {
			return settle.Owed(ctx, s, name)
		}),
	}, func(r *remote) (worded, error) {
		return relay(r, settlements.Owed, &settlements.OwedInput{Name: r.arg(0)})
	})
}

func (f *settleFlags) discard() *cobra.Command {
	var id int64
	return f.remotely(&cobra.Command{
		Use: "discard ID", Short: "Drop a draft", Args: oneSettlement(&id),
		RunE: f.answering(func(ctx context.Context, s books.Session, _ string) (settleAnswer, error) {
			return settle.Discard(ctx, s, id)
		}),
	}, func(r *remote) (worded, error) { return relay(r, settlements.Discard, &settlements.One{ID: id}) })
}

func (f *settleFlags) check() *cobra.Command {
	return f.remotely(&cobra.Command{
		Use: "check TERMS", Short: "Check terms, and with --books their fields too", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if remote, err := f.isRemote(cmd); remote || err != nil {
				return f.with(cmd, nil) // which runs its twin, or refuses
			}
			t, err := terms.Load(args[0], &f.resolver)
			switch {
			case err != nil:
				return conclude(cmd, err, false)
			case !f.named():
				return present(cmd.OutOrStdout(), settle.Describe(t), f.asJSON)
			}
			return f.answering(func(ctx context.Context, s books.Session, _ string) (settleAnswer, error) {
				return settle.Check(ctx, s, t)
			})(cmd, nil)
		},
	}, (*remote).checkTerms)
}
