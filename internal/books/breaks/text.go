package breaks

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/recon/report"
)

func write(w io.Writer, fill func(*figures.Text)) error {
	var t figures.Text
	fill(&t)
	_, err := io.WriteString(w, t.String())
	return err
}

func counted(n int) string { return report.Counted(int64(n), "break", "breaks") }

func (i *Item) series() string {
	return (&books.Series{Plan: i.Plan, Partition: i.Partition, Live: i.Live}).String()
}

func (i *Item) money() string {
	if i.Amount == nil {
		return ""
	}
	return figures.Money(*i.Amount, i.Currency)
}

func (i *Item) status() string {
	text := cmp.Or(spoken(i.State), "paired") // it never was a break
	switch {
	case i.Held:
		text = "held"
	case i.Pending:
		text = "pending"
	case i.EndedOn != "":
		text += " " + i.EndedOn
	}
	if i.Flag != "" {
		text += ", flagged"
	}
	return text
}

// tabulate lays out so many items at most. The plan has a column only if there are several.
func tabulate(t *figures.Text, items []*Item, most int) {
	several := slices.ContainsFunc(items, func(i *Item) bool { return i.Plan != items[0].Plan })
	var rows [][]string
	for _, i := range items[:min(most, len(items))] {
		plan, from := "", ""
		if i.Live {
			from = "live"
		}
		if several {
			plan = i.Plan
		}
		rows = append(rows, []string{i.ID, plan, i.Partition, from, i.Side, i.Date, strconv.Itoa(i.Age), i.status(), i.Reason, i.money(), i.Assignee, i.Key, report.Brief(i.Lines)})
	}
	t.Table([]string{"ID", "Plan", "Partition", "From", "Side", "Date", ">Age", "State", "Reason", ">Amount", "Assignee", "Key", "Lines"}, rows)
	if len(items) > most {
		t.Line("and %s more", figures.Count(len(items)-most))
	}
}

// WriteText writes the page as a table.
func (p *Page) WriteText(w io.Writer) error {
	return write(w, func(t *figures.Text) {
		if tabulate(t, p.Breaks, len(p.Breaks)); len(p.Breaks) == 0 {
			t.Line("No breaks were found.")
		}
		if p.Next != "" {
			t.Line("")
			t.Line("There are more. For the next page, repeat with --after %s", p.Next)
		}
	})
}

// deeds say what an action did to some breaks, and what it would do.
var deeds = map[string][2]string{
	actAssign:   {"Assigned", "assign"},
	actComment:  {"Commented on", "comment on"},
	actUnflag:   {"Unflagged", "unflag"},
	actMatch:    {"Asked to match", "ask to match"},
	actWriteOff: {"Asked to write off", "ask to write off"},
	actApprove:  {"Approved the request for", "approve the request for"},
	actReject:   {"Rejected the request for", "reject the request for"},
	actWithdraw: {"Withdrew the request for", "withdraw the request for"},
	actReopen:   {"Reopened", "reopen"},
	actUnmatch:  {"Unmatched", "unmatch"},
	actReport:   {"Reported", "report"},
}

// WriteText says what was done, and what is to do next.
func (o *Outcome) WriteText(w io.Writer) error {
	return write(w, func(t *figures.Text) {
		deed := deeds[o.Action]
		if len(o.Requests) > 1 {
			deed[0], deed[1] = strings.Replace(deed[0], "request", "requests", 1), strings.Replace(deed[1], "request", "requests", 1)
		}
		switch {
		case len(o.Breaks) == 0 && o.AlreadyDone == 0:
			t.Line("No breaks were found, so nothing was changed.")
		case len(o.Breaks) == 0:
			t.Line("Already done; nothing was changed.")
		case o.DryRun:
			t.Line("Nothing was changed. This would %s %s, and leave them so:", deed[1], counted(len(o.Breaks)))
		default:
			t.Line("%s %s.", deed[0], counted(len(o.Breaks)))
		}
		if len(o.Breaks) > 0 && o.AlreadyDone > 0 {
			t.Line("For %s more it was already done.", figures.Count(o.AlreadyDone))
		}
		tabulate(t, o.Breaks, 20)
		if len(o.Requests) == 1 {
			o.Requests[0].describe(t, o.DryRun && len(o.Breaks) > 0)
		} else {
			tabulateRequests(t, o.Requests)
		}
		if o.Action == actUnmatch && !o.DryRun && slices.ContainsFunc(o.Breaks, func(i *Item) bool { return i.Held }) {
			t.Line("")
			t.Line("No run will match a held break. Match it by hand, or release it with: tieout breaks reopen ID")
		} else if o.Action == actReopen && !o.DryRun && slices.ContainsFunc(o.Breaks, func(i *Item) bool { return !i.Live }) {
			t.Line("")
			t.Line("The next date's run will try to match what is open. To do it now, use: tieout breaks match ID ID")
		}
	})
}

func (r *Request) difference() string {
	if r.Difference == nil {
		return ""
	}
	return figures.Money(*r.Difference, r.Currency)
}

func (r *Request) describe(t *figures.Text, onlyAmounts bool) {
	t.Totals("Total", r.Totals)
	if r.Opposite {
		t.Line("Difference: %s, as the sides have opposite signs", r.difference())
	} else if r.Difference != nil {
		t.Line("Difference: %s", r.difference())
	}
	if onlyAmounts {
		return
	}
	t.Line("")
	t.Line("Request %d, a %s that %s asked for, %s.", r.ID, r.noun(), r.RequestedBy, r.standing())
	for _, note := range [][2]string{{r.RequestedBy, r.Note}, {r.DecidedBy, r.Answer}} {
		if note[1] != "" {
			t.Line("  %s: %s", note[0], note[1])
		}
	}
	if r.Stale != "" {
		t.Line("It is stale, and cannot be approved: %s.", r.Stale)
	} else if r.State == Pending {
		t.Line("Nothing changes until a second person runs: tieout breaks approve %d", r.ID)
	}
}

func tabulateRequests(t *figures.Text, list []*Request) {
	var rows [][]string
	for _, r := range list {
		state := r.State
		if r.Stale != "" {
			state = "stale"
		}
		day, _, _ := strings.Cut(r.RequestedAt, "T")
		rows = append(rows, []string{
			fmt.Sprint(r.ID), r.noun(), state, figures.Few(r.Plans), r.RequestedBy, day, r.DecidedBy,
			figures.Count(r.Count), figures.Few(r.Totals), r.difference(), r.Note,
		})
	}
	t.Table([]string{">Request", "Kind", "State", "Plan", "Asked by", "On", "Decided by", ">Breaks", ">Amounts", ">Difference", "Note"}, rows)
}

// WriteText writes a table, or whole requests if they have their breaks.
func (p *RequestPage) WriteText(w io.Writer) error {
	return write(w, func(t *figures.Text) {
		switch {
		case len(p.Requests) == 0:
			t.Line("No requests were found.")
		case p.Requests[0].Breaks == nil:
			tabulateRequests(t, p.Requests)
		default:
			for _, r := range p.Requests {
				tabulate(t, r.Breaks, LargestPage)
				r.describe(t, false)
			}
		}
		if p.Next != 0 {
			t.Line("")
			t.Line("There are more. For the next page, repeat with --after %d", p.Next)
		}
	})
}
