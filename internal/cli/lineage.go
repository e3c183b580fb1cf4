package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

type lineageFlags struct {
	books                        booksFlags
	question                     lineage.Question
	environment                  string
	files                        []string
	upstream, downstream, asJSON bool
}

func lineageCommands() []*cobra.Command {
	var f lineageFlags
	cmd := &cobra.Command{
		Use:   "lineage [TABLE | TABLE.COLUMN | PLAN | FILE]",
		Short: "Show where data comes from and where it goes, across flows",
		Long: `Show what is upstream and downstream of a table, a column, a plan or a file, in the flows
that are in production. With no name, list all that they read and write. No data is read.`,
		Example: `  tieout lineage dw.daily --books books
  tieout lineage dw.daily.amount --upstream --books books
  tieout lineage in/gd_20261130.csv --downstream --depth 2 --books books
  tieout lineage ods.payments --flow night.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			// What the listing calls "table dw.daily" may be typed just so.
			if len(args) == 2 && slices.Contains([]string{"table", "plan", "file"}, args[0]) {
				args = []string{args[0] + " " + args[1]}
			}
			switch {
			case len(args) == 1:
				f.question.Name = args[0]
			case len(args) > 1:
				return errors.New("name one table, column, plan or file, as in: tieout lineage dw.daily")
			case f.question.Column != "":
				return errors.New("--column needs a table, as in: tieout lineage dw.daily --column amount")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.books.add(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.question.Column, "column", "", "follow only the column `NAME`")
	flags.BoolVar(&f.upstream, "upstream", false, "show where it comes from (default: both ways)")
	flags.BoolVar(&f.downstream, "downstream", false, "show where it goes")
	flags.IntVar(&f.question.Depth, "depth", 0, "go through at most `N` tasks (default: all)")
	flags.StringArrayVar(&f.files, "flow", nil, "take a flow from its `FILE`, in place of any released version; may be repeated, and needs no books")
	flags.StringVar(&f.environment, "env", string(task.Production), "take the flows of `NAME`: production or development")
	flags.BoolVar(&f.asJSON, "json", false, "print the links as JSON")
	return []*cobra.Command{f.books.remotely(cmd, f.remote)}
}

func (f *lineageFlags) run(cmd *cobra.Command) error {
	e, err := workspace.ParseEnvironment(f.environment)
	if err != nil {
		return err
	}
	if f.upstream && !f.downstream {
		f.question.Only = lineage.Upstream
	} else if f.downstream && !f.upstream {
		f.question.Only = lineage.Downstream
	}
	if !f.books.named() && f.files != nil {
		if err := refuseServerOnly(cmd); err != nil {
			return err
		}
		return conclude(cmd, f.show(cmd, lineage.New(nil)), false)
	}
	return f.books.with(cmd, func(ctx context.Context, s books.Session) error {
		g, err := release.Graph(ctx, s, e)
		if err != nil {
			return err
		}
		return f.show(cmd, g)
	})
}

func (f *lineageFlags) show(cmd *cobra.Command, g *lineage.Graph) error {
	g, err := g.WithFiles(f.files, kinds.All)
	if err != nil {
		return err
	}
	if f.question.Name == "" {
		return present(cmd.OutOrStdout(), g.Index(), f.asJSON)
	}
	trace, err := g.Trace(f.question)
	if err != nil {
		return err
	}
	return present(cmd.OutOrStdout(), trace, f.asJSON)
}
