package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/service"
)

// watchFlags are those of every command that works on a watch's file.
type watchFlags struct {
	resolver connect.Resolver
	args     plan.Args
	jsonLog  bool
	serverFlags
}

// add gives the flags to a command and to those below it.
func (f *watchFlags) add(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.resolver.Connections, "connections", "", "read named connections from `FILE` (default: $TIEOUT_CONNECTIONS, or the user's own)")
	flags.Var((*setFlag)(&f.args.Set), "set", "give {name} and :name a value, as `name=value`; may be repeated")
}

// with runs a command's work on the watch at path, and reports its failure. The work may return an exitStatus.
func (f *watchFlags) with(cmd *cobra.Command, path string, work func(context.Context, *service.Service) error) error {
	if sent, err := f.sentOn(cmd, path); sent || err != nil {
		return err
	}
	f.args.Resolver = &f.resolver
	file, err := service.Load(path, f.args)
	if err != nil {
		printPlanError(cmd.ErrOrStderr(), path, err)
		return exitStatus(exitFailed)
	}
	return untilInterrupted(cmd, func(ctx context.Context) error {
		s, err := service.Open(ctx, file, newLog(cmd, f.jsonLog))
		if err != nil {
			return err
		}
		defer s.Close()
		return work(ctx, s)
	})
}

// watchFile is captureFile for a watch.
func watchFile(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("no file was given; name the watch's, as in: %s draw.yaml", cmd.CommandPath())
		}
		return captureFile(least, most)(cmd, args)
	}
}

func watchCommand() *cobra.Command {
	var on watchFlags
	var options service.Options
	var workspace string
	cmd := &cobra.Command{
		Use:   "watch FILE",
		Short: "Reconcile live, check invariants, and keep wide tables and metrics current",
		Long: `Follow a file's tables and run its plan, invariants, wide tables, metrics,
warehouses and alerts, until Ctrl-C or SIGTERM. However it ends, the next start
goes on from where it was. With Kafka, start more processes to share the work.

Exit status:
  0  it was stopped by a signal
  2  it could not start, or met a fault that needs a person`,
		Example: `  tieout watch draw.yaml --capture
  tieout watch status draw.yaml
  tieout gate draw.yaml --through now`,
		SuggestionsMinimumDistance: 2,
		Args:                       watchFile(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			return on.with(cmd, args[0], func(ctx context.Context, s *service.Service) error {
				if err := s.ChooseWorkspace(ctx, cmp.Or(workspace, os.Getenv("TIEOUT_WORKSPACE"))); err != nil {
					return err
				}
				s.Log.Info("starting", "watch", s.Watch.Title, "partitions", s.Watch.Partitions)
				if err := s.Run(ctx, options); ctx.Err() == nil {
					return err
				}
				s.Log.Info("ended", "cause", context.Cause(ctx))
				return nil
			})
		},
	}
	on.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&options.Capture, "capture", false, "run the file's capture in this process too")
	flags.StringVar(&options.Listen, "listen", "", "serve the gate, posted events and metrics at `ADDR`, as host:port, or as a port of this machine alone")
	flags.Var((*sizeFlag)(&options.Memory), "memory", "keep to about `SIZE` (default 512MiB)")
	flags.StringSliceVar(&options.Reset, "reset", nil, "drop the state of a changed `JOB`, such as plan or invariant/pool; or all, if changes or state have been lost")
	flags.StringVar(&workspace, "workspace", "", "record the findings in the books' workspace `NAME` (default: $TIEOUT_WORKSPACE, or where it last did)")
	flags.BoolVar(&on.jsonLog, "json", false, "log as JSON Lines")
	cmd.AddCommand(watchStatusCommand(&on), watchAlertCommand(&on))
	return cmd
}
