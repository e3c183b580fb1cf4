package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	watchjob "github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/quarantine"
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/service"
)

// quarantineFlags are those of every command on a quarantine.
type quarantineFlags struct {
	on     watchFlags
	who    booksFlags
	asJSON bool
}

func (f *quarantineFlags) with(cmd *cobra.Command, path string, work func(context.Context, *quarantine.Desk) error) error {
	return f.on.with(cmd, path, func(ctx context.Context, s *service.Service) error {
		s.Watch.Workspace = f.who.workspace
		desk, err := quarantine.Open(ctx, s.Board, s.Parts, f.who.actorName())
		if err != nil {
			return err
		}
		defer desk.Close()
		return work(ctx, desk)
	})
}

func quarantineCommand() *cobra.Command {
	var f quarantineFlags
	cmd := &cobra.Command{
		Use:   "quarantine",
		Short: "See, replay or discard the messages and rows that a watch could not take",
		Example: `  tieout quarantine list draw.yaml
  tieout quarantine show draw.yaml 3fa9c1 --raw > message.json
  tieout quarantine replay draw.yaml 3fa9c1 --with message.json
  tieout quarantine discard draw.yaml --subject input/bank --note "test messages"`,
		SuggestionsMinimumDistance: 2,
		Args:                       cobra.NoArgs,
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.on.add(cmd)
	cmd.PersistentFlags().BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.AddCommand(f.listCommand(), f.showCommand(),
		f.orderCommand(watchjob.Replay, "Try entries again, or one with a correction"),
		f.orderCommand(watchjob.Discard, "Give entries up, with a note for the log"))
	return cmd
}

func (f *quarantineFlags) listCommand() *cobra.Command {
	const usualPage = 50
	var filter record.Filter
	cmd := &cobra.Command{
		Use:   "list FILE",
		Short: "List what is held, the earliest first",
		Args:  watchFile(0, 0),
		RunE: func(cmd *cobra.Command, args []string) error {
			if filter.Limit < 0 {
				return errors.New("--limit takes a number from 1 up")
			}
			return f.with(cmd, args[0], func(ctx context.Context, desk *quarantine.Desk) error {
				if f.asJSON {
					out := newLines(cmd.OutOrStdout(), true)
					return errors.Join(desk.Each(ctx, filter, func(e *record.Entry) error { return out.encoder.Encode(e) }), out.Flush())
				}
				most := filter.Limit
				if most == 0 {
					most = usualPage
				}
				filter.Limit = max(most, most+1)
				var page []record.Finding
				err := desk.Each(ctx, filter, func(e *record.Entry) error {
					page = append(page, e.Finding)
					return nil
				})
				if err != nil {
					return err
				}
				return quarantine.WriteList(cmd.OutOrStdout(), page, most)
			})
		},
	}
	flags := cmd.Flags()
	flags.Var((*narrowFlag)(&filter.Subject), "subject", "only those of the job or input `NAME`, such as input/bank")
	flags.BoolVar(&filter.Ended, "all", false, "also those that were replayed, discarded or cleared")
	flags.IntVar(&filter.Limit, "limit", 0, "list at most `N` (default: 50, or all with --json)")
	return f.onFeed(cmd, func(r *remote) (worded, error) { return r.listQuarantine(filter) })
}

func (f *quarantineFlags) showCommand() *cobra.Command {
	var raw bool
	cmd := &cobra.Command{
		Use:   "show FILE ID...",
		Short: "Show entries with their position, reason, evidence and message",
		Args:  watchFile(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if raw && (len(args) > 2 || f.asJSON) {
				return errors.New("--raw prints one entry's message, and nothing else")
			}
			return f.with(cmd, args[0], func(ctx context.Context, desk *quarantine.Desk) error {
				out := newLines(cmd.OutOrStdout(), f.asJSON)
				entries, err := desk.Show(ctx, args[1:])
				for i := 0; err == nil && i < len(entries); i++ {
					err = printQuarantined(out, entries[i], raw)
				}
				return errors.Join(err, out.Flush())
			})
		},
	}
	cmd.Flags().BoolVar(&raw, "raw", false, "print only the message, as it came")
	return f.onFeed(cmd, func(r *remote) (worded, error) { return nil, r.showQuarantined(r.args[1:], raw) })
}

func (f *quarantineFlags) orderCommand(act watchjob.Act, short string) *cobra.Command {
	var sel quarantine.Selection
	var with fileFlag
	request, wait := record.Request{Act: act}, waitFlag(30*time.Second)
	cmd := &cobra.Command{
		Use:   string(act) + " FILE [ID...]",
		Short: short,
		Long: short + `.

Exit status:
  0  every entry has left the quarantine
  1  some are still held: they failed again, or their job has forgotten them
  2  it could not be asked
  3  the watch did not answer in time; the orders that were given stand`,
		Args: watchFile(0, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.with(cmd, args[0], func(ctx context.Context, desk *quarantine.Desk) (err error) {
				if sel.IDs = args[1:]; with != "" {
					if request.With, err = readCorrection(string(with)); err != nil {
						return err
					}
				}
				report, err := desk.Order(ctx, request, sel, time.Duration(wait))
				return f.tell(cmd, report, err)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&sel.All, "all", false, "every entry that is held")
	flags.Var((*narrowFlag)(&sel.Subject), "subject", "every held entry of the job or input `NAME`, such as input/bank")
	if flags.StringVar(&request.Note, "note", "", "say why, in `TEXT` for the log"); act == watchjob.Replay {
		flags.Var(&with, "with", "replay the message in `FILE` in place of the one that is held")
	}
	flags.Var(&wait, "wait", "wait for the watch's answers for at most `DURATION`")
	return f.onFeed(cmd, func(r *remote) (worded, error) {
		report, err := r.orderQuarantine(request, sel, string(with), time.Duration(wait))
		return nil, f.tell(r.cmd, report, err)
	})
}

func (f *quarantineFlags) tell(cmd *cobra.Command, report *quarantine.Report, err error) error {
	if report != nil {
		err = errors.Join(err, present(cmd.OutOrStdout(), report, f.asJSON))
	}
	if err == nil && (report.Full || report.Count(quarantine.Waiting, quarantine.NotAsked) > 0) {
		return exitStatus(exitUnknown)
	}
	return conclude(cmd, err, err == nil && report.Count(quarantine.StillHeld, quarantine.Forgotten) > 0)
}

func printQuarantined(out lines, e *record.Entry, raw bool) (err error) {
	switch {
	case raw:
		_, err = out.Write(e.Raw)
	case out.encoder != nil:
		err = out.encoder.Encode(e)
	default:
		err = quarantine.WriteEntry(out, e)
	}
	return err
}

// onFeed gives a command a --workspace that holds for local books too.
func (f *quarantineFlags) onFeed(cmd *cobra.Command, work remoteWork) *cobra.Command {
	f.who.addIdentity(cmd)
	cmd.Flags().AddFlagSet(cmd.PersistentFlags())
	return f.on.onFeed(cmd, work)
}

func readCorrection(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, quarantine.MostCorrected+1)) // enough for it to be refused
	return text, errors.Join(err, f.Close())
}
