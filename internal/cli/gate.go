package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/service"
)

// exitUnknown is for an answer that did not come in time.
const exitUnknown = 3

type waitFlag time.Duration

func (f *waitFlag) Type() string   { return "duration" }
func (f *waitFlag) String() string { return time.Duration(*f).String() }

func (f *waitFlag) Set(text string) error {
	wait, err := gate.ParseWait(text)
	*f = waitFlag(wait)
	return err
}

type gateFlags struct {
	on                  watchFlags
	through, url, token narrowFlag
	workspace           string
	wait                waitFlag
	asJSON              bool
}

func gateCommand() *cobra.Command {
	g := gateFlags{wait: waitFlag(gate.UsualWait)}
	cmd := &cobra.Command{
		Use:   "gate FILE --through TIME",
		Short: "Wait until a watch has checked everything up to a moment, and say if it is clean",
		Long: `Wait until a watch has checked everything up to a moment, and has its findings in
the books. Call it before money leaves, and go on only if the status is 0.

TIME is now, a time with its zone, a date for the end of that business day, or a
length of time ago. For now, a marker is passed through every source.

Exit status:
  0  clean: all is checked, and nothing is open
  1  broken: a break or a violation is open
  2  the gate could not be asked
  3  unknown, and it says why`,
		Example: `  tieout gate draw.yaml --through now && ./pay-out
  tieout gate draw.yaml --through 2026-11-30 --wait 15m --json
  tieout gate --url http://127.0.0.1:7400 --through now
  tieout gate draw --server https://tieout.example.com --through now`,
		Args: func(cmd *cobra.Command, args []string) error {
			if g.url != "" && len(args) == 0 {
				return nil
			}
			return watchFile(0, 0)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case g.through == "":
				return errors.New("say how far to check, as in --through now")
			case g.url != "":
				return g.askRemote(cmd, args)
			case g.token != "":
				return errors.New("--token is for --url")
			}
			return g.on.with(cmd, args[0], func(ctx context.Context, s *service.Service) error {
				s.Watch.Workspace = g.workspace
				answer, err := gate.Ask(ctx, s.Board, string(g.through), time.Duration(g.wait))
				return g.tell(cmd, answer, cmp.Or(err, ctx.Err()))
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&g.through, "through", "check everything up to `TIME`, or now")
	flags.Var(&g.wait, "wait", "answer after `DURATION` at the latest")
	flags.BoolVar(&g.asJSON, "json", false, "print the answer as JSON")
	flags.Var(&g.url, "url", "ask the running watch that listens at `URL`; FILE is then optional")
	flags.Var(&g.token, "token", "with --url, send the token in the environment variable `NAME` (default: the file's token:)")
	flags.StringVar(&g.workspace, "workspace", "", "expect the findings in the workspace `NAME` (default: $TIEOUT_WORKSPACE, or the watch's)")
	cmd.MarkFlagsMutuallyExclusive("url", "workspace")
	g.on.add(g.on.onFeed(cmd, g.onServer))
	for _, name := range []string{"server", "server-ca", "server-plain-http"} {
		cmd.MarkFlagsMutuallyExclusive("url", name)
	}
	return cmd
}

func (g *gateFlags) askRemote(cmd *cobra.Command, args []string) error {
	remote := gate.Remote{URL: string(g.url), Resolver: &g.on.resolver, Token: string(g.token)}
	if len(args) > 0 {
		g.on.args.Resolver = &g.on.resolver
		file, err := service.Load(args[0], g.on.args)
		if err != nil {
			printPlanError(cmd.ErrOrStderr(), args[0], err)
			return exitStatus(exitFailed)
		}
		remote.File, remote.Token = file.Watch, cmp.Or(remote.Token, file.Token)
	}
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	answer, err := remote.Ask(ctx, string(g.through), time.Duration(g.wait))
	return g.tell(cmd, answer, cmp.Or(ctx.Err(), err))
}

func (g *gateFlags) tell(cmd *cobra.Command, answer *gate.Answer, err error) error {
	if err == nil {
		err = present(cmd.OutOrStdout(), answer, g.asJSON)
	}
	if err == nil && answer.Verdict == gate.Unknown {
		return exitStatus(exitUnknown)
	}
	return conclude(cmd, err, err == nil && answer.Verdict != gate.Clean)
}
