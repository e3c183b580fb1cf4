package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/spec"
)

// captureFlags are those of every command that works on a capture's file.
type captureFlags struct {
	resolver connect.Resolver
	serverFlags
}

// add gives the flags to a command and to those below it.
func (f *captureFlags) add(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&f.resolver.Connections, "connections", "", "read named connections from `FILE` (default: $TIEOUT_CONNECTIONS, or the user's own)")
}

// with runs a command's work on the capture at path, and reports its failure. The work may return an exitStatus.
func (f *captureFlags) with(cmd *cobra.Command, path string, work func(context.Context, *spec.Capture) error) error {
	if sent, err := f.sentOn(cmd, path); sent || err != nil {
		return err
	}
	c, err := spec.Load(path)
	if err != nil {
		printPlanError(cmd.ErrOrStderr(), path, err)
		return exitStatus(exitFailed)
	}
	return untilInterrupted(cmd, func(ctx context.Context) error { return work(ctx, c) })
}

// untilInterrupted runs some work, and reports its failure. The work may return an exitStatus.
func untilInterrupted(cmd *cobra.Command, work func(context.Context) error) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	err := work(ctx)
	if _, said := errors.AsType[exitStatus](err); said {
		return err
	}
	if err != nil && ctx.Err() != nil {
		err = context.Canceled
	}
	return conclude(cmd, err, false)
}

// captureFile wants a capture's file, and then from least to most other arguments, or any number if most is negative.
func captureFile(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return fmt.Errorf("no file was given; name the capture's, as in: %s payments.yaml", cmd.CommandPath())
		case len(args) <= least:
			return fmt.Errorf("something is missing; write: %s", cmd.UseLine())
		case most >= 0 && len(args) > most+1:
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("%q is not a command; did you mean %q?", args[0], near[0])
			}
			return fmt.Errorf("%q is one word too many; write: %s", args[most+1], cmd.UseLine())
		}
		return nil
	}
}

func captureCommand() *cobra.Command {
	var on captureFlags
	cmd := captureRunCommand(&on)
	on.add(cmd)
	cmd.AddCommand(captureCheckCommand(&on), captureVerifyCommand(&on), captureIndexCommand(&on))
	cmd.AddCommand(captureStatusCommand(&on), captureMoveCommand(&on), captureRetireCommand(&on), captureResyncCommand(&on), captureSnapshotCommand(&on))
	return cmd
}
