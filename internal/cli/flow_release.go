package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes/flows"
)

type releaseAnswer interface{ WriteText(io.Writer) error }

// releaseWork is given the flow that a command names, and the versions after it, with 0 for those that are left out.
type releaseWork func(ctx context.Context, s books.Session, flow string, versions [2]int64) (releaseAnswer, error)

func flowReleaseCommands(f *booksFlags) []*cobra.Command {
	return []*cobra.Command{
		flowCheckCommand(f), flowSubmitCommand(f), flowReviewCommand(f),
		flowDecideCommand(f, "approve FLOW VERSION", "Approve a version that another person has submitted", release.Approve, flows.Approve),
		flowDecideCommand(f, "reject FLOW [VERSION] --note REASON", "Reject a version that another person has submitted", release.Reject, flows.Reject),
		flowDecideCommand(f, "retract FLOW [VERSION]", "Take back your own submission", release.Retract, flows.Retract),
		flowPromoteCommand(f, "release", "Put an approved version in production (default: the last that was approved)", release.Release, flows.Release),
		flowPromoteCommand(f, "rollback", "Go back to an approved version (default: the one that production had before)", release.Rollback, flows.Rollback),
		flowWithdrawCommand(f), flowListCommand(f), flowVersionsCommand(f), flowDiffCommand(f), flowCopyCommand(f),
	}
}

// releaseCommand takes a flow, and up to some versions. If that is negative it takes nothing.
func releaseCommand(f *booksFlags, use, short string, mostVersions int, onServer remoteRelease, work releaseWork) *cobra.Command {
	var asJSON bool
	var flow string
	var versions [2]int64
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) > 1+mostVersions || len(args) == 0 && mostVersions >= 0 {
			return fmt.Errorf("write it as: %s %s", cmd.Parent().CommandPath(), use)
		}
		for i, arg := range args {
			if i == 0 {
				flow = arg
			} else if versions[i-1], err = strconv.ParseInt(strings.TrimLeft(arg, "vV"), 10, 64); err != nil || versions[i-1] < 1 {
				return fmt.Errorf("%q is not a version; give a number that tieout flow versions shows", arg)
			}
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return f.with(cmd, func(ctx context.Context, s books.Session) error {
			answer, err := work(ctx, s, flow, versions)
			if err != nil {
				return err
			}
			return present(cmd.OutOrStdout(), answer, asJSON)
		})
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the answer as JSON")
	return f.remotely(cmd, func(r *remote) (worded, error) { return onServer(r, flow, versions) })
}

// byName lets work that wants a flow's name be given its file.
func byName(work releaseWork) releaseWork {
	return func(ctx context.Context, s books.Session, flow string, versions [2]int64) (releaseAnswer, error) {
		if name, is := spec.NameIn(flow); is && name != "" {
			flow = name
		}
		return work(ctx, s, flow, versions)
	}
}

// lacksBooks reports whether the books that are named have yet to be made.
func (f *booksFlags) lacksBooks(cmd *cobra.Command) bool {
	if remote, err := f.isRemote(cmd); remote || err != nil {
		return false
	}
	s, err := f.open(cmd.Context())
	if err == nil {
		_ = s.Close() // nothing was done
	}
	return err != nil && strings.Contains(err.Error(), books.NoBooks)
}

func flowCheckCommand(f *booksFlags) *cobra.Command {
	var asJSON bool
	var cmd *cobra.Command
	tell := func(checked *release.Checked, err error) error {
		if err == nil {
			err = present(cmd.OutOrStdout(), checked, asJSON)
		}
		if err == nil {
			err = checked.Refusals.Err()
		}
		if err != nil {
			printPlanError(cmd.ErrOrStderr(), cmd.Flags().Arg(0), err)
			return exitStatus(exitFailed)
		}
		return nil
	}
	cmd = &cobra.Command{
		Use:   "check FILE",
		Short: "Report every error in a flow, and show its graph and its lints",
		Long: `Report every error in a flow, its plans and its SQL, and show its graph and its lints.
With books it is also checked against production, as a submission would be. Nothing is run or stored.

Exit status:
  0  the flow has no errors, though it may have lints
  2  it has errors`,
		Example: "  tieout flow check night.yaml\n  tieout flow check night.yaml --books books",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one flow's file, as in: tieout flow check night.yaml")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error {
			if _, err := f.isRemote(cmd); err != nil {
				return err
			}
			flow, err := spec.Load(paths[0], kinds.All)
			switch {
			case err != nil:
				return tell(nil, err)
			case !f.named() || f.lacksBooks(cmd):
				return tell(release.CheckAlone(flow))
			}
			return f.with(cmd, func(ctx context.Context, s books.Session) error { return tell(release.Check(ctx, s, flow)) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the answer as JSON")
	return f.remotely(cmd, func(r *remote) (worded, error) { return nil, tell(r.checkFlow()) })
}

func flowSubmitCommand(f *booksFlags) *cobra.Command {
	var q release.Request
	cmd := releaseCommand(f, "submit FILE", "Ask for a review of a flow whose trial run has succeeded", 0,
		func(r *remote, path string, _ [2]int64) (worded, error) { return r.submitFlow(path, q) },
		func(ctx context.Context, s books.Session, path string, _ [2]int64) (releaseAnswer, error) {
			flow, err := spec.Load(path, kinds.All)
			if err != nil {
				return nil, err
			}
			return release.Submit(ctx, s, flow, q)
		})
	cmd.Flags().StringVar(&q.Note, "note", "", "tell the reviewer `WHY`")
	cmd.Flags().StringVar(&q.Reviewer, "reviewer", "", "let only `NAME` decide it (default: any approver)")
	addReplaceFlag(cmd)
	return cmd
}

func flowReviewCommand(f *booksFlags) *cobra.Command {
	var scope release.Scope
	cmd := releaseCommand(f, "review FLOW [VERSION]", "Show a submission's diff, its lints, the tasks downstream, and what a changed plan would do", 1,
		func(r *remote, flow string, v [2]int64) (worded, error) {
			return relay(r, flows.Review, &flows.ReviewInput{Named: flowNamed(flow), Version: v[0], SkipPlans: scope.SkipPlans, Partition: scope.Partition})
		},
		byName(func(ctx context.Context, s books.Session, flow string, v [2]int64) (releaseAnswer, error) {
			defer keepTo(&scope.Memory)()
			return release.Review(ctx, s, kinds.All, flow, v[0], scope)
		}))
	cmd.Flags().BoolVar(&scope.SkipPlans, "skip-plans", false, "do not run changed plans on their last day")
	cmd.Flags().StringVar(&scope.Partition, "partition", "", "run changed plans for the partition `NAME` only")
	addSpillFlags(cmd, &scope.Memory, &scope.Scratch)
	return cmd
}

func flowDecideCommand(f *booksFlags, use, short string, decide func(context.Context, books.Session, string, int64, string) (*release.Submission, error),
	op *api.Op[flows.Decision, release.Submission]) *cobra.Command {
	var note string
	cmd := releaseCommand(f, use, short, 1, deciding(op, &note), byName(func(ctx context.Context, s books.Session, flow string, v [2]int64) (releaseAnswer, error) {
		return decide(ctx, s, flow, v[0], note)
	}))
	cmd.Flags().StringVar(&note, "note", "", "say `WHY`, for the log")
	return cmd
}

func flowPromoteCommand(f *booksFlags, name, short string, promote func(context.Context, books.Session, []task.Kind, string, int64, string) (*release.Outcome, error),
	op *api.Op[flows.Decision, release.Outcome]) *cobra.Command {
	var note string
	cmd := releaseCommand(f, name+" FLOW [VERSION]", short, 1, deciding(op, &note), byName(func(ctx context.Context, s books.Session, flow string, v [2]int64) (releaseAnswer, error) {
		return promote(ctx, s, kinds.All, flow, v[0], note)
	}))
	cmd.Flags().StringVar(&note, "note", "", "say `WHY`, for the log")
	return cmd
}

func flowWithdrawCommand(f *booksFlags) *cobra.Command {
	var w release.Withdrawal
	var environment string
	cmd := releaseCommand(f, "withdraw FLOW", "Take a flow out of production, and keep its versions, runs and tables", 0,
		func(r *remote, flow string, _ [2]int64) (worded, error) { return r.withdrawFlow(flow, environment, w) },
		byName(func(ctx context.Context, s books.Session, flow string, _ [2]int64) (_ releaseAnswer, err error) {
			if w.Environment, err = workspace.ParseEnvironment(environment); err != nil {
				return nil, err
			}
			return release.Withdraw(ctx, s, flow, w)
		}))
	cmd.Flags().StringVar(&environment, "env", string(task.Production), "withdraw it from `NAME`: production or development")
	cmd.Flags().StringVar(&w.Note, "note", "", "say `WHY`, for the log")
	cmd.Flags().BoolVar(&w.Force, "force", false, "withdraw it though other flows read what it writes")
	return cmd
}
