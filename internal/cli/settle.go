package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/recon/report"
)

// settleFlags are those that the settle commands share.
type settleFlags struct {
	booksFlags
	asJSON  bool
	out     folderFlag
	options settle.Options
}

func settleCommand() *cobra.Command {
	var f settleFlags
	var through string
	cmd := &cobra.Command{
		Use:   "settle TERMS --through DATE",
		Short: "Work out what each party is owed, and write statements and payments",
		Long: `Prepare a draft of what each party is owed for the rows matched through a date,
less what was already settled for them, and write its statements and journal.
Payment instructions are written once a second person has approved it.

Exit status:
  0  done, or there was nothing to settle
  2  refused, or could not finish`,
		Example: `  tieout settle terms.yaml --books books --through 2026-11 --actor ann
  tieout settle approve 1 --books books --actor bob --out november`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return errors.New("no terms were given; name them, as in: tieout settle terms.yaml --through 2026-11-30")
			case len(args) > 1:
				return fmt.Errorf("%q follows %q; give one file of terms, or one of approve, check, discard, export, list, owed and show", args[1], args[0])
			case through == "":
				return errors.New("no period was given; add --through with its last day or its month, as in --through 2026-11")
			}
			_, err := settle.LastDay(through)
			return err
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.withPapers(cmd, true, func(ctx context.Context, s books.Session) (*settle.Settlement, error) {
				t, err := terms.Load(args[0], &f.resolver)
				if err != nil {
					return nil, err
				}
				return settle.Prepare(ctx, s, t, through, f.options)
			})
		},
	}
	cmd.Flags().StringVar(&through, "through", "", "settle the rows matched on or before `DATE`, or in and before a month such as 2026-11")
	f.addPapers(cmd, "write the papers to `DIR` (default: settlement-ID)")
	f.add(cmd)
	cmd.PersistentFlags().BoolVar(&f.asJSON, "json", false, "print JSON")
	cmd.AddCommand(f.approve(), f.export(), f.show(), f.list(), f.owed(), f.discard(), f.check())
	return f.remotely(cmd, f.remotePapers(true, func(r *remote) (*settle.Settlement, error) { return r.prepareSettlement(through) }))
}

func (f *settleFlags) addPapers(cmd *cobra.Command, outUsage string) {
	cmd.Flags().Var(&f.out, "out", outUsage)
	cmd.Flags().BoolVar(&f.options.NoRows, "no-rows", false, "leave the rows behind each statement out of the papers")
	addSpillFlags(cmd, &f.options.Memory, &f.options.Scratch)
}

func (f *settleFlags) addPain(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.options.Pain, "pain", papers.Pain09, "the `VERSION` of pain.001: "+papers.Pain09+" or "+papers.Pain03)
}

// withPapers does some work, and then writes the settlement's papers if --out was given or they are always wanted.
func (f *settleFlags) withPapers(cmd *cobra.Command, always bool, work func(context.Context, books.Session) (*settle.Settlement, error)) error {
	if err := f.options.Check(); err != nil {
		return err
	}
	defer keepTo(&f.options.Memory)()
	return f.with(cmd, func(ctx context.Context, s books.Session) (err error) {
		out := string(f.out)
		var folder *papers.Folder
		if out != "" { // a folder that will not do is refused before the books change
			if folder, err = papers.NewFolder(out); err != nil {
				return err
			}
			defer folder.Close()
		}
		done, err := work(ctx, s)
		if err != nil {
			return err
		}
		if done.ID == 0 || out == "" && !always {
			return f.tell(cmd, done, "")
		}
		if out == "" {
			out = fmt.Sprintf("settlement-%d", done.ID)
			if folder, err = papers.NewFolder(out); err == nil {
				defer folder.Close()
			}
		}
		if err == nil {
			var written *settle.Settlement
			if written, err = settle.Export(ctx, s, done.ID, folder, f.options); err == nil {
				return f.tell(cmd, written, out)
			}
		}
		tellOfNoPapers(cmd, done)
		return err
	})
}

func tellOfNoPapers(cmd *cobra.Command, done *settle.Settlement) {
	fmt.Fprintf(cmd.ErrOrStderr(), "Settlement %d is in the books (%s), but its papers were not written. To write them: tieout settle export %[1]d --out DIR\n", done.ID, done.State)
}

// tell prints a settlement, where its papers are, and what comes next.
func (f *settleFlags) tell(cmd *cobra.Command, s *settle.Settlement, out string) error {
	for _, warning := range s.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", report.Printable(warning))
	}
	w := cmd.OutOrStdout()
	if err := present(w, s, f.asJSON); err != nil || f.asJSON {
		return err
	}
	if out != "" {
		fmt.Fprintf(w, "\nPapers: %s\n", report.Printable(out))
	}
	if s.State == papers.Draft {
		fmt.Fprintf(w, "\nNothing is paid until a second person runs: tieout settle approve %d --out DIR\n", s.ID)
	} else if s.State == papers.Approved && out == "" {
		fmt.Fprintf(w, "\nFor its payment instructions, run: tieout settle export %d\n", s.ID)
	}
	return nil
}

// oneSettlement reads the only argument into id.
func oneSettlement(id *int64) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 1 {
			*id, err = strconv.ParseInt(args[0], 10, 64)
		}
		if len(args) != 1 || err != nil {
			return fmt.Errorf("give the number of one settlement, as in: %s 1; tieout settle list shows them", cmd.CommandPath())
		}
		return nil
	}
}

func (f *settleFlags) approve() *cobra.Command {
	var id int64
	var payOn string
	cmd := &cobra.Command{
		Use: "approve ID", Short: "Make another person's draft final", Args: oneSettlement(&id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.withPapers(cmd, false, func(ctx context.Context, s books.Session) (*settle.Settlement, error) {
				return settle.Approve(ctx, s, id, payOn)
			})
		},
	}
	cmd.Flags().StringVar(&payOn, "pay-on", "", "ask the banks to pay on `DATE` (default: today, in UTC)")
	f.addPapers(cmd, "also write the papers, with the payment instructions, to `DIR`")
	f.addPain(cmd)
	return f.remotely(cmd, f.remotePapers(false, func(r *remote) (*settle.Settlement, error) { return r.approveSettlement(id, payOn) }))
}

func (f *settleFlags) export() *cobra.Command {
	var id int64
	cmd := &cobra.Command{
		Use: "export ID", Short: "Write a settlement's papers, the same bytes every time", Args: oneSettlement(&id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.withPapers(cmd, true, func(ctx context.Context, s books.Session) (*settle.Settlement, error) { return settle.Show(ctx, s, id) })
		},
	}
	f.addPapers(cmd, "write the papers to `DIR` (default: settlement-ID)")
	f.addPain(cmd)
	return f.remotely(cmd, f.remotePapers(true, func(r *remote) (*settle.Settlement, error) { return r.settlement(id) }))
}
