package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
)

func breaksCommand() *cobra.Command {
	on := new(booksFlags)
	cmd := &cobra.Command{
		Use:   "breaks",
		Short: "Find, assign and resolve the breaks in the books",
		Long: `Find, assign and resolve the breaks in the books.

Name breaks by their IDs, or by a filter. An ID may stop once it is unambiguous.
With @3 after it, the command is refused unless the break is still at version 3.
A match or a write-off changes nothing until a second person approves it.`,
		Example: `  tieout breaks list --books books --overdue --sort amount
  tieout breaks assign --books books --partition hunan --unassigned --to li
  tieout breaks write-off --books books 20261130-7c1mq8 --note "bank fee"
  tieout breaks approve --books books 1 --actor wang`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	on.add(cmd)
	cmd.AddCommand(listBreaksCommand(on), showBreaksCommand(on), requestsCommand(on), assignCommand(on))
	for _, a := range breakActions {
		cmd.AddCommand(a.command(on))
	}
	return cmd
}

// jsonLines lets fill print one JSON value on each line.
func jsonLines(w io.Writer, fill func(*json.Encoder) error) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	return cmp.Or(fill(encoder), buffered.Flush())
}

func listBreaksCommand(on *booksFlags) *cobra.Command {
	var listing breaks.Listing
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the open breaks, or those that meet a filter",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("list takes only a filter; for one break, write: tieout breaks show %s", args[0])
			}
			if cmd.Flags().Changed("limit") && listing.Limit < 1 {
				return errors.New("give --limit a number from 1 up, or leave it out")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				if asJSON {
					return jsonLines(cmd.OutOrStdout(), func(lines *json.Encoder) error {
						return breaks.Each(ctx, s, listing, func(item *breaks.Item) error { return lines.Encode(item) })
					})
				}
				page, err := breaks.List(ctx, s, listing)
				if err != nil {
					return err
				}
				return page.WriteText(cmd.OutOrStdout())
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addBreaksFilter(cmd, &listing.Filter, "open")
	flags.StringVar(&listing.Sort, "sort", "", "the `ORDER`: oldest, or amount for the largest first (default: oldest)")
	flags.IntVar(&listing.Limit, "limit", 0, "list at most `N` (default: 50, or with --json all)")
	flags.Var((*narrowFlag)(&listing.After), "after", "start after the break `ID`, the last of the page before")
	flags.BoolVar(&asJSON, "json", false, "print JSON Lines, a break on each")
	return on.remotely(cmd, func(r *remote) (worded, error) { return r.listBreaks(listing) })
}

func showBreaksCommand(on *booksFlags) *cobra.Command {
	var sel breaks.Selection
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show [ID...]",
		Short: "Show a break's fields, history, requests and match",
		RunE: func(cmd *cobra.Command, args []string) error {
			sel.IDs = args
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				stories, err := breaks.Show(ctx, s, sel)
				if err == nil && len(stories) == 0 && !asJSON {
					return new(breaks.Page).WriteText(cmd.OutOrStdout())
				}
				for i := 0; err == nil && i < len(stories); i++ {
					if i > 0 && !asJSON {
						fmt.Fprintln(cmd.OutOrStdout())
					}
					err = present(cmd.OutOrStdout(), stories[i], asJSON)
				}
				return err
			})
		},
	}
	cmd.Flags().SortFlags = false
	addBreaksFilter(cmd, &sel.Filter, "open")
	cmd.Flags().BoolVar(&sel.All, "all", false, "with no IDs and no filter, show every open break")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object for each break")
	return on.remotely(cmd, func(r *remote) (worded, error) { return r.showBreaks(sel) })
}

func requestsCommand(on *booksFlags) *cobra.Command {
	var listing breaks.RequestListing
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "requests [NUMBER...]",
		Short: "List the requests that await approval, or show some with their breaks",
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, arg := range args {
				id, err := strconv.ParseInt(arg, 10, 64)
				if err != nil {
					return fmt.Errorf("%q is not the number of a request; for a break's requests, use tieout breaks show", arg)
				}
				listing.IDs = append(listing.IDs, id)
			}
			return on.with(cmd, func(ctx context.Context, s books.Session) error {
				if asJSON {
					return jsonLines(cmd.OutOrStdout(), func(lines *json.Encoder) error { return encodeRequests(ctx, s, listing, lines) })
				}
				page, err := breaks.Requests(ctx, s, listing)
				if err != nil {
					return err
				}
				return page.WriteText(cmd.OutOrStdout())
			})
		},
	}
	cmd.Flags().StringVar(&listing.State, "state", "", "only this `STATE`: pending, approved, rejected, withdrawn, undone, void or all (default: pending)")
	cmd.Flags().Int64Var(&listing.After, "after", 0, "start after the request `NUMBER`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines, a request on each, with no limit")
	return on.remotely(cmd, func(r *remote) (worded, error) { return r.listRequests(listing) })
}

func encodeRequests(ctx context.Context, s books.Session, listing breaks.RequestListing, lines *json.Encoder) error {
	for {
		page, err := breaks.Requests(ctx, s, listing)
		for i := 0; err == nil && i < len(page.Requests); i++ {
			err = lines.Encode(page.Requests[i])
		}
		if err != nil || page.Next == 0 {
			return err
		}
		listing.After = page.Next
	}
}
