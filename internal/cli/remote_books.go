package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books/account"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/books/trace"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/admin"
	"github.com/tieout/tieout/internal/server/routes/auditlog"
	"github.com/tieout/tieout/internal/server/routes/overview"
	"github.com/tieout/tieout/internal/server/routes/workbench"
)

// cursor is that of a list which pages by numbers.
func cursor(after int64) string {
	if after == 0 {
		return ""
	}
	return strconv.FormatInt(after, 10)
}

func (r *remote) status(o status.Options, failOnBreaks bool) (worded, error) {
	in := &overview.StatusInput{Scope: overview.Scope{Plan: o.Plan, Partition: o.Partition, From: o.From, Through: o.Through}, AsOf: o.AsOf}
	if failOnBreaks {
		return relayJudged(r, overview.Status, in, func(s *status.Report) bool { return s.Overdue+s.LiveOverdue > 0 })
	}
	return relay(r, overview.Status, in)
}

// closePeriod takes the warnings from a preview, since the answer's text does not have them.
func (r *remote) closePeriod(o period.Options) (answer worded, err error) {
	p := overview.Period{Through: o.Through, Plan: o.Plan, Partition: o.Partition}
	preview, err := call(r, overview.PreviewClose, &p)
	if err != nil {
		return nil, err
	}
	if o.DryRun {
		answer, err = relay(r, overview.PreviewClose, &p)
	} else {
		answer, err = relay(r, overview.Close, &overview.CloseInput{Body: p})
	}
	if err == nil {
		warnOfClosing(r.cmd, preview)
	}
	return answer, err
}

func (r *remote) trace(q trace.Query) (worded, error) {
	scope := overview.Scope{Plan: q.Plan, Partition: q.Partition, From: q.From, Through: q.Through}
	return relayJudged(r, overview.Trace, &overview.TraceInput{Value: q.Value, Scope: scope, Side: q.Side, Field: q.Field, All: q.All}, func(t *trace.Trace) bool { return !t.Complete })
}

func (r *remote) prove(q account.Query) (worded, error) {
	scope := overview.Scope{Plan: q.Plan, Partition: q.Partition, From: q.From, Through: q.Through}
	return relayJudged(r, overview.Prove, &overview.ProveInput{Scope: scope, Account: q.Account}, func(p *account.Proof) bool { return !p.Proved })
}

func (r *remote) verifyAudit(o audit.Options) (worded, error) {
	in := new(auditlog.VerifyInput)
	in.Body.Head, in.Body.Quick = o.Head, o.Quick
	return judged(r, auditlog.Verify, in, func(v *audit.Verdict) bool { return !v.Verified })
}

func (r *remote) auditLog(f audit.Filter) error {
	in := &auditlog.ListInput{Filter: auditlog.Filter{By: f.Actor, Action: f.Action, Subject: f.Subject, Mentions: f.Mentions, From: f.From, Through: f.Through}}
	out := newLines(r.cmd.OutOrStdout(), r.asJSON)
	if f.Last == 0 {
		in.After = cursor(f.After)
		return cmp.Or(client.Pages(r, r.Client, auditlog.List, in, &in.Paging, func(p *audit.Page) (string, error) {
			return p.Next, writeEntries(out.Writer, out.encoder, p.Entries)
		}), out.Flush())
	}
	in.Order, in.Limit = "newest", int(f.Last)
	_, last, err := gather(r, auditlog.List, in, &in.Paging, func(p *audit.Page) ([]*audit.Shown, string) { return p.Entries, p.Next })
	if err != nil {
		return err
	}
	slices.Reverse(last)
	return cmp.Or(writeEntries(out.Writer, out.encoder, slices.DeleteFunc(last, func(e *audit.Shown) bool { return e.Seq <= f.After })), out.Flush())
}

func writeEntries(w *bufio.Writer, asJSON *json.Encoder, entries []*audit.Shown) (err error) {
	for i := 0; i < len(entries) && err == nil; i++ {
		if asJSON != nil {
			err = asJSON.Encode(entries[i])
		} else {
			err = audit.WriteEntry(w, &entries[i].Entry)
		}
	}
	return err
}

func (r *remote) listBreaks(l breaks.Listing) (worded, error) {
	query := workbench.QueryOf(l.Filter, l.Sort)
	if !r.asJSON {
		return relay(r, workbench.List, &workbench.ListInput{Query: query, Paging: api.Paging{After: l.After, Limit: l.Limit}})
	}
	_, err := client.Download(r, r.Client, workbench.Export, &workbench.ExportInput{Query: query, Format: "jsonl", After: l.After, Limit: l.Limit}, r.cmd.OutOrStdout())
	return nil, err
}

func (r *remote) showBreaks(sel breaks.Selection) (worded, error) {
	in := &workbench.SelectionInput{Body: sel}
	if !r.asJSON {
		return relay(r, workbench.Show, in)
	}
	shown, err := call(r, workbench.Show, in)
	for i := 0; err == nil && i < len(shown.Stories); i++ {
		err = present(r.cmd.OutOrStdout(), shown.Stories[i], true)
	}
	return nil, err
}

func (r *remote) listRequests(l breaks.RequestListing) (worded, error) {
	in := &workbench.RequestsInput{State: l.State, IDs: l.IDs, Paging: api.Paging{After: cursor(l.After)}}
	if !r.asJSON {
		return relay(r, workbench.Requests, in)
	}
	return nil, jsonLines(r.cmd.OutOrStdout(), func(lines *json.Encoder) error {
		return client.Pages(r, r.Client, workbench.Requests, in, &in.Paging, func(p *workbench.RequestPage) (_ string, err error) {
			for i := 0; err == nil && i < len(p.Requests); i++ {
				err = lines.Encode(p.Requests[i])
			}
			return p.Next, err
		})
	})
}

// remoteAction is a breakAction's work on a server.
type remoteAction func(*remote, workbench.Action) (worded, error)

func acting(op *api.Op[workbench.ActInput, workbench.Outcome]) remoteAction {
	return func(r *remote, a workbench.Action) (worded, error) { return act(r, op, &workbench.ActInput{Body: a}) }
}

func act[In any](r *remote, op *api.Op[In, workbench.Outcome], in *In) (worded, error) {
	if !r.asJSON {
		return relay(r, op, in)
	}
	out, err := call(r, op, in)
	if err != nil {
		return nil, err
	}
	return &out.Outcome, nil
}

func (r *remote) overseen() admin.Overseen { return admin.Overseen{Name: r.Workspace} }

func (r *remote) setBooks(s upkeep.Settings) (worded, error) {
	in := &admin.SetBooksInput{Overseen: r.overseen()}
	if in.Body.Files = s.Files; s.Retention != nil {
		in.Body.Retention = s.Retention.String()
	}
	return relay(r, admin.SetBooks, in)
}

func (r *remote) backUp() (worded, error) {
	in, there := new(admin.BackupInput), false
	if in.Body.File, there = strings.CutPrefix(r.args[0], onServerPrefix); !there {
		return nil, errors.New("no token may download a backup; have it written on the server's machine, as in server:/srv/books.backup, or download it in the console")
	}
	return relay(r, admin.Backup, in)
}
