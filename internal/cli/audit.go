package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
)

func auditCommand() *cobra.Command {
	f := new(booksFlags)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Read the books' log, and check the books against it",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	f.add(cmd)
	cmd.AddCommand(auditVerifyCommand(f), auditLogCommand(f))
	return cmd
}

func auditVerifyCommand(f *booksFlags) *cobra.Command {
	var options audit.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that the log is whole, and that the books agree with it",
		Long: `Check that no entry of the workspace's log was changed, removed or cut off. Then
check the runs, the states of the breaks, the approvals and the kept files
against it.

Keep the head that it prints somewhere else. Given with --head, it also shows
a log that has been rewritten whole.

Exit status:
  0  the books hold
  1  they do not
  2  they could not be checked`,
		Example: `  tieout audit verify --books books
  tieout audit verify --books books --quick --head "$(cat november.head)"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			defer keepTo(&options.Memory)()
			return f.with(cmd, func(ctx context.Context, s books.Session) error {
				verdict, err := audit.Verify(ctx, s, options)
				if err != nil {
					return err
				}
				return conclude(cmd, present(cmd.OutOrStdout(), verdict, asJSON), !verdict.Verified)
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Func("head", "require that the log still has the entry with the hash `HEX`", func(text string) error {
		if (*sealFlag)(&options.Head).Set(strings.ToLower(text)) != nil {
			return errors.New("give the 64 digits and letters of a head that an earlier check printed")
		}
		return nil
	})
	flags.BoolVar(&options.Quick, "quick", false, "check that the kept files are there, and do not read them")
	flags.BoolVar(&asJSON, "json", false, "print the verdict as JSON")
	addSpillFlags(cmd, &options.Memory, &options.Scratch)
	return f.remotely(cmd, func(r *remote) (worded, error) { return r.verifyAudit(options) })
}

func auditLogCommand(f *booksFlags) *cobra.Command {
	var filter audit.Filter
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "List the entries of the log, oldest first",
		Example: `  tieout audit log --books books --last 20
  tieout audit log --books books --by ann --from 2026-11-01 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(ctx context.Context, s books.Session) error {
				if asJSON {
					return jsonLines(cmd.OutOrStdout(), func(lines *json.Encoder) error {
						return audit.List(ctx, s, filter, func(e *books.Entry) error { return lines.Encode(e) })
					})
				}
				out := bufio.NewWriter(cmd.OutOrStdout())
				return cmp.Or(audit.List(ctx, s, filter, func(e *books.Entry) error { return audit.WriteEntry(out, e) }), out.Flush())
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	date := func(to *string) func(string) error {
		return func(text string) error {
			if _, err := time.Parse(time.DateOnly, text); err != nil {
				return errors.New("write the date as YYYY-MM-DD")
			}
			*to = text
			return nil
		}
	}
	number := func(to *int64, least int64) func(string) error {
		return func(text string) (err error) {
			if *to, err = strconv.ParseInt(text, 10, 64); err != nil || *to < least {
				return fmt.Errorf("give a whole number from %d up", least)
			}
			return nil
		}
	}
	flags.StringVar(&filter.Actor, "by", "", "only the entries of the actor `NAME`")
	flags.StringVar(&filter.Action, "action", "", "only those of one `ACTION`, such as restate")
	flags.StringVar(&filter.Subject, "subject", "", "only those whose subject holds `TEXT`, such as a plan's name")
	flags.StringVar(&filter.Mentions, "mentions", "", "only those whose subject or detail holds `TEXT`, such as a break's ID")
	flags.Func("from", "only those made on or after `YYYY-MM-DD`, in UTC", date(&filter.From))
	flags.Func("through", "only those made on or before `YYYY-MM-DD`, in UTC", date(&filter.Through))
	flags.Func("after", "only those after the entry `N`", number(&filter.After, 0))
	flags.Func("last", "only the newest `N` of them", number(&filter.Last, 1))
	flags.BoolVar(&asJSON, "json", false, "print each with its detail and hash, as JSON Lines")
	return f.remotely(cmd, func(r *remote) (worded, error) { return nil, r.auditLog(filter) })
}
