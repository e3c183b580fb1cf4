package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

func qualityCommands() []*cobra.Command {
	on := new(booksFlags)
	var filter quality.Filter
	var environment string
	var asJSON bool
	var cmd *cobra.Command
	tell := func(history *quality.History, err error) error {
		if err != nil {
			return err
		} else if asJSON {
			return jsonLines(cmd.OutOrStdout(), func(lines *json.Encoder) error { return lines.Encode(history) })
		}
		return history.WriteText(cmd.OutOrStdout(), filter.Table != "")
	}
	cmd = &cobra.Command{
		Use:   "quality [TABLE]",
		Short: "Show what the quality rules of flows have found",
		Long: `Show what the quality rules of flows have found, the newest first.

With a table, it shows every rule and samples of the rows that fail it.`,
		Example: `  tieout quality --books books --trouble
  tieout quality --books books ods.payments --date 2026-11-30`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if filter.Environment, err = workspace.ParseEnvironment(environment); err != nil {
				return err
			} else if len(args) > 0 {
				filter.Table = args[0]
			}
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				return tell(quality.List(ctx, s, filter))
			})
		},
	}
	on.add(cmd)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&environment, "env", string(task.Production), "show the checks of `NAME`: production or development")
	flags.StringVar(&filter.Flow, "flow", "", "only those of the flow `NAME`")
	flags.StringVar(&filter.Date, "date", "", "only those of the business date `YYYY-MM-DD`")
	flags.BoolVar(&filter.Trouble, "trouble", false, "only those in which a rule failed or warned")
	flags.IntVar(&filter.Limit, "limit", 0, "show at most `N` (default: 20)")
	flags.Int64Var(&filter.Before, "before", 0, "start after the check `ID`, the last of the page before")
	flags.BoolVar(&asJSON, "json", false, "print JSON, with every rule and its samples")
	return []*cobra.Command{on.remotely(cmd, func(r *remote) (worded, error) { return nil, tell(r.quality(filter)) })}
}
