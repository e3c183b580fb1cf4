package booking

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

type settlement struct {
	at         fault.Place
	file, name string
	footprint  task.Footprint
	isMonthly  bool
	out        task.Text
	options    settle.Options
	// patience is how long it waits for an approval, or 0.
	patience, every time.Duration
}

func readSettle(s *task.Source) task.Task {
	m := s.Settings(s.Node, "settle", "terms", "through", "out", "rows", "pain", "approval", "deadline", "every")
	n := s.Needed(m, "terms", "add terms: with their file")
	t := &settlement{at: s.Place(s.Node), file: ownFile(s, n, "terms"), out: readOut(s, m.Get("out"), "settlements")}
	t.isMonthly = s.Choice(m.Get("through"), "through", "date", "month") == "month"
	t.options = settle.Options{NoRows: !readFlag(s, m.Get("rows"), "rows", true), Pain: s.Choice(m.Get("pain"), "pain", papers.Pain09, papers.Pain03)}
	const day = 24 * time.Hour
	if t.every = s.Duration(m, "every", 10*time.Millisecond, day, 10*time.Second); s.Choice(m.Get("approval"), "approval", "wait", "later") == "wait" {
		t.patience = s.Duration(m, "deadline", time.Millisecond, 90*day, 7*day)
	} else if m.Get("deadline") != nil {
		s.Fail(m.Get("deadline"), "the task waits for nothing, so it has no deadline", "add approval: wait, or remove it")
	}
	if s.Each {
		s.Fail(s.Node, "a settlement takes in all the partitions that its terms name", "remove each: from this task")
	}
	if t.file == "" {
		return nil
	}
	loaded, err := terms.Load(filepath.Join(s.Dir, t.file), s.Resolver)
	if err != nil {
		s.FailWith(n, err)
		return nil
	}
	t.name, t.footprint.Writes = loaded.Name, []task.Use{{Thing: task.Thing{Files: t.out.Written}, At: t.out.At}}
	for _, source := range loaded.Sources {
		if results := (task.Thing{Plan: source.Plan}); !slices.ContainsFunc(t.footprint.Reads, func(u task.Use) bool { return u.Thing == results }) {
			t.footprint.Reads = append(t.footprint.Reads, task.Use{Thing: results, At: source.Place})
		}
	}
	return t
}

func (t *settlement) Footprint() task.Footprint { return t.footprint }

// through returns the date, or the end of the last month that is over with it.
func (t *settlement) through(date string) string {
	day, err := time.Parse(time.DateOnly, date)
	if err != nil || !t.isMonthly {
		return date
	}
	next := day.AddDate(0, 0, 1)
	return next.AddDate(0, 0, -next.Day()).Format(time.DateOnly)
}

func (t *settlement) Run(ctx context.Context, r *task.Run) error {
	through, options := t.through(r.Date), t.options
	options.Memory, options.Scratch = r.Memory, r.Scratch
	record, err := t.find(ctx, r, through, options)
	if err != nil {
		return err
	}
	r.Result.Figures = map[string]string{"state": string(record.State), "through": record.Through, "files": "0"}
	if record.ID == 0 {
		r.Result.Summary = fmt.Sprintf("%s: nothing is owed through %s", t.name, through)
		return nil
	}
	id := strconv.FormatInt(record.ID, 10)
	r.Result.Figures["settlement"] = id
	r.Result.Summary = fmt.Sprintf("%s: settlement %s through %s is %s", t.name, id, record.Through, strings.Replace(string(record.State), "draft", "a draft", 1))
	isWaiting := record.State == papers.Draft && t.patience > 0
	// The papers of a later period are its own run's to pass on.
	if record.Through == through && (!isWaiting || r.Note != id) {
		if err := t.export(ctx, r, record, options); err != nil {
			return err
		}
	}
	approve := fmt.Sprintf("a second person must run: tieout settle approve %s --workspace %s", id, r.Books.Workspace)
	switch left := t.patience - time.Since(r.Began); {
	case !isWaiting:
		return nil
	case left > 0:
		return &task.Later{After: min(t.every, left), Why: approve, Note: id}
	}
	return task.Final{Err: &fault.Error{Place: t.at, Problem: "the deadline has passed, and settlement " + id + " is not approved", Mend: approve + "; then rerun the task"}}
}

// find returns the settlement that covers a period, and prepares one unless another stands for it.
func (t *settlement) find(ctx context.Context, r *task.Run, through string, o settle.Options) (*papers.Record, error) {
	all, err := settle.List(ctx, r.Books, "")
	if err != nil {
		return nil, err
	}
	var covering, approved *papers.Record
	for _, s := range all.Settlements {
		isAwaited := strconv.FormatInt(s.ID, 10) == r.Note
		switch {
		case s.Name != t.name || s.Through < through:
		case isAwaited && s.State == papers.Discarded:
			return nil, task.Final{Err: &fault.Error{Place: t.at, Problem: fmt.Sprintf("%s has discarded settlement %d", fault.Quote(s.DecidedBy), s.ID), Mend: "rerun the task to prepare another"}}
		case isAwaited && s.State == papers.Approved:
			return s, nil
		case s.State == papers.Approved && s.Through == through && r.Note == "":
			approved = s
		case s.State == papers.Approved, s.State == papers.Draft && (s.Through > through || r.Note != ""):
			covering = s // preparing would be refused, or would supersede it
		}
	}
	if covering != nil {
		return covering, nil
	}
	loaded, err := terms.Load(filepath.Join(r.Dir, filepath.FromSlash(t.file)), resolverOf(r))
	if err != nil {
		return nil, err
	}
	prepared, err := settle.Prepare(ctx, r.Books, loaded, through, o)
	if faults := fault.In(err); faults != nil && faults[0].File == loaded.File { // the terms of a run never change
		return nil, task.Final{Err: err}
	} else if err != nil {
		return nil, err
	}
	if prepared.ID == 0 && approved != nil { // this is a rerun, and the same papers are written again
		return approved, nil
	}
	return &prepared.Record, nil
}

// export gives each settlement a folder of its own, so that a draft never replaces papers that were approved.
func (t *settlement) export(ctx context.Context, r *task.Run, record *papers.Record, o settle.Options) error {
	shown := path.Join(filepath.ToSlash(t.out.Fill(r)), fmt.Sprintf("settlement-%d", record.ID))
	if r.Environment == task.Development { // its numbers are its own, and the two may share a home
		shown += "-development"
	}
	out, err := folderAt(r, shown)
	if err != nil {
		return err
	}
	folder, err := papers.NewFolder(out)
	if err != nil {
		return err
	}
	defer folder.Close()
	written, err := settle.Export(ctx, r.Books, record.ID, folder, o)
	if err != nil {
		return err
	}
	r.Result.Warnings = append(r.Result.Warnings, written.Warnings...)
	r.Result.Files = filesIn(shown, out, slices.DeleteFunc(written.Files, func(name string) bool { return strings.HasPrefix(name, "statements/") }))
	if record.State == papers.Approved {
		if err := claimPayments(ctx, r, record.ID); err != nil {
			return err
		}
	}
	maps.Copy(r.Result.Figures, totalsOf(written.Payments))
	r.Result.Figures["papers"], r.Result.Figures["files"] = shown, strconv.Itoa(len(r.Result.Files))
	return nil
}

// claimPayments takes the files out of the result if another run has passed them on, since a later task may send them to a bank.
func claimPayments(ctx context.Context, r *task.Run, settlement int64) error {
	return r.Books.Write(ctx, "flow.settle", func(tx *books.Tx) error {
		tx.Unlogged()
		if err := tx.Put(`flow_payments (workspace, settlement, run)`, `ON CONFLICT DO NOTHING`, []any{tx.Workspace, settlement, r.RunID}); err != nil {
			return err
		}
		var first int64
		_, err := tx.Get(`SELECT run FROM flow_payments WHERE workspace = $1 AND settlement = $2`, []any{tx.Workspace, settlement}, &first)
		if first != r.RunID {
			r.Result.Files = nil
			r.Result.Warnings = append(r.Result.Warnings, fmt.Sprintf("run %d has passed on the payments of settlement %d, so this one passes on no files", first, settlement))
		}
		return err
	})
}

func totalsOf(payments []papers.Payment) map[string]string {
	figures, sums := map[string]string{"payments": strconv.Itoa(len(payments))}, map[string]*big.Rat{}
	for _, p := range payments {
		amount, _ := new(big.Rat).SetString(p.Amount) // the books spelt it
		if sums[p.Currency] != nil {
			amount.Add(amount, sums[p.Currency])
		}
		_, fraction, _ := strings.Cut(p.Amount, ".")
		sums[p.Currency], figures["amount_"+p.Currency] = amount, amount.FloatString(len(fraction))
	}
	return figures
}
