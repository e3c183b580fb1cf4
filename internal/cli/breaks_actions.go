package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/server/routes/workbench"
)

// breakAction is a command that changes the breaks of a selection.
type breakAction struct {
	use, short string
	usual      string // what a filter means if it names no state
	note       string
	do         func(ctx context.Context, s books.Session, sel breaks.Selection, note string) (*breaks.Outcome, error)
	remote     remoteAction
}

const (
	optionalNote = "add `TEXT` to the history"
	inRequests   = "those in a pending request"
)

var breakActions = []breakAction{
	{"comment [ID...] --note TEXT", "Add a comment to the history of breaks", "open", "the comment's `TEXT`", breaks.Comment, acting(workbench.Comment)},
	{"match [ID...]", "Ask for open breaks to be matched with each other", "open", "say why in `TEXT`; needed unless the amounts balance", breaks.Match, acting(workbench.Match)},
	{"write-off [ID...] --note TEXT", "Ask for open breaks to be written off", "open", "say why in `TEXT`", breaks.WriteOff, acting(workbench.WriteOff)},
	{"approve [NUMBER|ID...]", "Carry out requests that someone else made", inRequests, optionalNote, breaks.Approve, acting(workbench.Approve)},
	{"reject [NUMBER|ID...]", "Turn requests down", inRequests, optionalNote, breaks.Reject, acting(workbench.Reject)},
	{"withdraw [NUMBER|ID...]", "Take back your own requests", inRequests, optionalNote, breaks.Withdraw, acting(workbench.Withdraw)},
	{"unmatch [ID...]", "Undo a match, by hand or by a run, given any of its rows", "matched", optionalNote, breaks.Unmatch, acting(workbench.Unmatch)},
	{"reopen [ID...]", "Undo a write-off, or let runs match a held break again", "written off or held", optionalNote, breaks.Reopen, acting(workbench.Reopen)},
	{"unflag [ID...]", "Clear the flags of breaks that you have looked at", "all", optionalNote, breaks.Unflag, acting(workbench.Unflag)},
}

func (a breakAction) command(on *booksFlags) *cobra.Command {
	var sel breaks.Selection
	var note string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   a.use,
		Short: a.short,
		RunE: func(cmd *cobra.Command, args []string) error {
			sel.IDs = args
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				outcome, err := a.do(ctx, s, sel, note)
				if err != nil {
					return err
				}
				return present(cmd.OutOrStdout(), outcome, asJSON)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&note, "note", "m", "", a.note)
	flags.BoolVar(&sel.DryRun, "dry-run", false, "show what this would touch, but change nothing")
	flags.BoolVar(&sel.All, "all", false, "with no IDs and no filter, act on every one")
	flags.BoolVar(&asJSON, "json", false, "print what was done as JSON")
	addBreaksFilter(cmd, &sel.Filter, a.usual)
	return on.remotely(cmd, func(r *remote) (worded, error) { return a.remote(r, workbench.Action{Selection: sel, Note: note}) })
}

func assignCommand(on *booksFlags) *cobra.Command {
	var to string
	var toNobody bool
	assign := func(ctx context.Context, s books.Session, sel breaks.Selection, note string) (*breaks.Outcome, error) {
		return breaks.Assign(ctx, s, sel, to, note)
	}
	onServer := func(r *remote, a workbench.Action) (worded, error) {
		return act(r, workbench.Assign, &workbench.AssignInput{Body: workbench.Assignment{Action: a, To: to, ToNobody: toNobody}})
	}
	cmd := breakAction{"assign [ID...] --to NAME", "Give breaks to someone", "open", optionalNote, assign, onServer}.command(on)
	cmd.Args = func(*cobra.Command, []string) error {
		if (to == "") != toNobody {
			return errors.New("say who gets the breaks, with either --to NAME or --to-nobody")
		}
		return nil
	}
	cmd.Flags().Var((*narrowFlag)(&to), "to", "give them to `NAME`")
	cmd.Flags().BoolVar(&toNobody, "to-nobody", false, "take them from whoever has them")
	return cmd
}
