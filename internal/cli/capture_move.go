package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/stream/service"
	"github.com/tieout/tieout/internal/stream/state"
)

func captureMoveCommand(on *captureFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "move",
		Short: "Declare that rows go from one shard to another, so that their copies are not published",
		Example: `  tieout capture move begin payments.yaml split-7 --from pay-007 --to pay-015 --where 'id % 16 = 15'
  # copy the rows, stop writing to them, and let the copy catch up
  tieout capture move switch payments.yaml split-7
  # write to them at the destination, and delete them at the origin
  tieout capture move finish payments.yaml split-7`,
	}
	step := func(name, short, outcome string, do func(*service.Service, context.Context, string) (*state.Move, error)) *cobra.Command {
		return on.onFeed(&cobra.Command{
			Use: name + " FILE NAME", Short: short, Args: captureFile(1, 1),
			RunE: on.ordering(func(ctx context.Context, s *service.Service, args []string) (string, error) {
				_, err := do(s, ctx, args[0])
				return fmt.Sprintf("Move %s is %s", args[0], outcome), err
			}),
		}, func(r *remote) (worded, error) { return r.move("", "", "") })
	}
	cmd.AddCommand(
		moveBeginCommand(on),
		step("switch", "Make the destination the rows' home, while nothing writes to them", "switched. Write to the rows at the destination, delete them at the origin, and finish it.", (*service.Service).Switch),
		step("finish", "End a move whose rows have been deleted at the origin", "finished.", (*service.Service).Finish),
		step("cancel", "End a move that was not switched, once its copies have been deleted", "cancelled.", (*service.Service).Cancel),
	)
	return cmd
}

func moveBeginCommand(on *captureFlags) *cobra.Command {
	var from, to, where string
	cmd := &cobra.Command{
		Use:   "begin FILE NAME --from PLACE --to PLACE",
		Short: "Begin a move, before any row is copied",
		Args:  captureFile(1, 1),
		RunE: on.ordering(func(ctx context.Context, s *service.Service, args []string) (string, error) {
			move, err := s.Begin(ctx, args[0], state.ParsePlace(from), state.ParsePlace(to), strings.TrimSpace(where))
			if err != nil {
				return "", err
			}
			return fmt.Sprintf("%sMove %s has begun. Copy the rows, stop writing to them, let the copy catch up, and switch it.", movedPairs(move), move.Name), nil
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the `PLACE` where the rows are: SOURCE, SOURCE/DATABASE or SOURCE/DATABASE.TABLE")
	cmd.Flags().StringVar(&to, "to", "", "the `PLACE` where they go, of the same kind")
	cmd.Flags().StringVar(&where, "where", "", "move only the rows of which this `CONDITION` is true")
	cobra.CheckErr(cmd.MarkFlagRequired("from"))
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return on.onFeed(cmd, func(r *remote) (worded, error) { return r.move(from, to, where) })
}

func movedPairs(move *state.Move) string {
	var lines strings.Builder
	for _, p := range move.Pairs {
		fmt.Fprintf(&lines, "%s: %s to %s\n", p.Table, p.From, p.To)
	}
	return lines.String()
}
