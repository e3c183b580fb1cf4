package cli

import (
	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/watch/alert"
	"github.com/tieout/tieout/internal/watch/spec"
)

func watchAlertCommand(on *watchFlags) *cobra.Command {
	const mostNames = 1000
	return &cobra.Command{
		Use:     "alert FILE [NAME...]",
		Short:   "Send a test message through a watch's alerts",
		Long:    "Send a test message through each of a watch's alerts, or those named. The watch need not be running.\nThe exit status is 1 if any was not accepted.",
		Example: "  tieout watch alert draw.yaml ops",
		Args:    watchFile(0, mostNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			on.args.Resolver = &on.resolver
			w, err := spec.Load(args[0], on.args)
			var trial *alert.Trial
			if err == nil {
				trial, err = alert.NewTrial(w, args[1:])
			}
			if err != nil {
				printPlanError(cmd.ErrOrStderr(), args[0], err)
				return exitStatus(exitFailed)
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			accepted := trial.Send(ctx, cmd.OutOrStdout())
			return conclude(cmd, ctx.Err(), !accepted)
		},
	}
}
