package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
)

// longestQuery is in bytes.
const longestQuery = 1 << 20

func queryCommand() *cobra.Command {
	var asJSON bool
	options := duck.Options{ReadOnly: true}
	cmd := &cobra.Command{
		Use:   "query FILE.duckdb SQL",
		Short: "Read a DuckDB warehouse, even while a watch is loading it",
		Long: `Run one query on a DuckDB file, and print its answer as CSV. It can change
nothing. If a watch has the file, the query goes through the process that owns it,
and sees all tables as of one safe point. With - for SQL, it reads standard input.

Exit status:
  0  the answer is whole
  2  the file cannot be opened, or the query failed`,
		Example: `  tieout query insurer.duckdb "select branch, count(*) from policies group by 1"
  tieout query insurer.duckdb "select warehouse, safe_point from tieout_loads" --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New(`give the file and one query between quotes, as in: tieout query insurer.duckdb "show tables"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			query := args[1]
			if query == "-" {
				text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), longestQuery+1))
				if query = string(text); err != nil {
					return conclude(cmd, err, false)
				}
			}
			if len(query) > longestQuery {
				return fmt.Errorf("the query is longer than %d bytes", longestQuery)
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
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines")
	cmd.Flags().Var((*sizeFlag)(&options.Memory), "memory", "if no watch has the file, spill to disk past `SIZE` (default 512MiB)")
	return cmd
}
