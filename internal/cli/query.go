package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/recon/report"
)

// longestQuery is in bytes.
const longestQuery = 1 << 20

func queryCommand() *cobra.Command {
	var asJSON bool
	var on booksFlags
	var question workspace.Question
	environment := task.Production
	options := duck.Options{ReadOnly: true}
	cmd := &cobra.Command{
		Use:   "query [FILE.duckdb] SQL",
		Short: "Read a workspace's warehouse under your grants, or a DuckDB file that a watch is loading",
		Long: `Run one query on a DuckDB file, and print its answer as CSV. It can change
nothing. If a watch has the file, the query goes through the process that owns it,
and sees all tables as of one safe point. With - for SQL, it reads standard input.

With --books and no file, it reads the workspace's warehouse. The SQL is checked
against your grants, and sensitive columns are masked before it sees them.

Exit status:
  0  the answer is whole
  2  the file cannot be opened, or the query failed`,
		Example: `  tieout query insurer.duckdb "select branch, count(*) from policies group by 1"
  tieout query insurer.duckdb "select warehouse, safe_point from tieout_loads" --json
  tieout query --books books "select * from dw.daily where day = '2026-11-30'"`,
		Args: func(cmd *cobra.Command, args []string) error {
			governed := cmd.Flags().Changed("books") || cmd.Flags().Changed("server") || cmd.Flags().Changed("env") || cmd.Flags().Changed("workspace")
			switch {
			case len(args) == 1 && (governed || on.named()):
			case governed:
				return errors.New(`with --books or --server, give one query between quotes and no file, as in: tieout query --books books "select * from dw.daily"`)
			case len(args) != 2:
				return errors.New(`give the file and one query between quotes, as in: tieout query insurer.duckdb "show tables"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			query := args[len(args)-1]
			if query == "-" {
				text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), longestQuery+1))
				if query = string(text); err != nil {
					return conclude(cmd, err, false)
				}
			}
			if len(query) > longestQuery {
				return fmt.Errorf("the query is longer than %d bytes", longestQuery)
			}
			if len(args) == 1 && options.Memory != 0 {
				return errors.New("all tasks share a warehouse's memory, so an administrator gives it with tieout workspace set --memory")
			} else if len(args) == 1 {
				question = workspace.Question{Environment: environment, SQL: query, AsJSON: asJSON}
				return askWarehouse(cmd, &on, question)
			} else if err := refuseServerOnly(cmd); err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			db, err := duck.Open(ctx, new(connect.Resolver), args[0], options)
			if err == nil {
				err = errors.Join(db.Print(ctx, cmd.OutOrStdout(), query, asJSON), db.Close())
			}
			return conclude(cmd, err, false)
		},
	}
	on.add(cmd)
	addSiteFlag(cmd, &environment, "with --books, read the warehouse of")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().Var((*sizeFlag)(&options.Memory), "memory", "if nobody else has the file, spill to disk past `SIZE` (default 512MiB)")
	return on.remotely(cmd, func(r *remote) (worded, error) { return nil, r.query(question) })
}

func askWarehouse(cmd *cobra.Command, on *booksFlags, q workspace.Question) error {
	return on.with(cmd, func(ctx context.Context, s books.Session) error {
		answer, err := workspace.Query(ctx, s, q, cmd.OutOrStdout())
		if err == nil {
			tellOfMasks(cmd, answer.Masked)
		}
		return err
	})
}

func tellOfMasks(cmd *cobra.Command, columns []string) {
	if columns != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "Masked, also in filters and joins, for want of the grant sensitive:", report.Printable(strings.Join(columns, ", ")))
	}
}
