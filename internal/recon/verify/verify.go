// Package verify checks a result for an auditor, with none of the code that
// matched its rows or added them up.
//
// It first compares digests, which shows any edit. Since a forger can make new
// digests, it then reads the inputs again and trusts nothing that the result says:
//
//	folder.go        no file has been edited, removed or added
//	claims.go        each mention of a record in a table becomes a claim
//	account.go       every record has one claim, and a merged row's are together
//	rows.go          the cells that describe a row are right
//	matches.go       every match meets its pass, and has the right difference
//	groups.go        no group leaves out a row
//	counterparts.go  a break differs from its counterpart as the result says
//	keys.go          a break said to have no counterpart has none
//	figures.go       the summary's counts, totals and bridges are those of the rows
//
// Claims meet their rows by sorting, in sets that spill, so no result is too large.
package verify

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
)

// Options say how to reach what the run read, and what may be used.
type Options struct {
	replay.Options
	// Seal, if not empty, is the one that the result must have.
	Seal string
}

// audit is the state of one Check.
type audit struct {
	*replay.Result
	dir       string
	findings  findings
	files     map[string]bool // in the folder: whether the content is checked too
	describes bool            // it has matched-<side>.csv
	sides     [2]*side
	checkers  []*checker

	matches      *exchange.Ordered // by line of matches.csv: that line, and then its rows
	groups       *exchange.Set     // by hash of a group's key
	breakKeys    *exchange.Set     // and of a break's
	counterparts *exchange.Ordered // by left row and then right
}

// side is a side as it was read again, and what the result says of it.
type side struct {
	*replay.Side
	layout *row.Layout       // leads with the fields that conditions read
	claims *exchange.Ordered // by record
	rest   *exchange.Ordered // by record, for those that do not start a row of the passes
}

// Check verifies the result in dir. An error means that it could not, and found nothing wrong before that.
func Check(ctx context.Context, dir string, o Options) (*Verdict, error) {
	a := &audit{dir: dir}
	v := &Verdict{Result: dir}
	err := a.check(ctx, o, v)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	v.Findings, v.More = a.findings.list()
	if v.Verified = len(v.Findings) == 0; err != nil && v.Verified {
		return nil, err
	}
	if v.Finished = err == nil; err != nil && !errors.Is(err, errUnfit) {
		v.Stopped = err.Error()
	}
	if v.Verified {
		a.describe(v)
	}
	return v, nil
}

// errUnfit ends a check whose findings so far leave nothing sound to go on with.
var errUnfit = errors.New("the findings leave nothing to check the rows against")

func (a *audit) check(ctx context.Context, o Options, v *Verdict) error {
	text, err := a.checkFolder(ctx, o, v)
	if err != nil {
		return err
	}
	if a.Result, err = replay.Open(a.dir, o.Options); err != nil {
		return a.noteChanges(err)
	}
	defer a.Close()
	defer context.AfterFunc(ctx, func() { a.Store.Fail(ctx.Err()) })()
	v.Plan = a.Plan.File

	var errs [2]error
	for i := range a.sides {
		a.sides[i] = new(side)
		a.sides[i].Side, err = a.Read(ctx, i)
		errs[i] = a.noteChanges(err)
		if err == nil && a.sides[i].Names.Carried > 0 {
			a.files[replay.CarriedFile(a.sides[i].Name)] = true
		}
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	a.prepare()
	for _, stage := range []func() error{a.readClaims, a.account, a.checkMatches, a.checkGroups, a.checkCounterparts, a.checkLoneBreaks} {
		if err := stage(); err != nil {
			return err
		}
	}
	// Wrong rows make wrong totals, and a wrong summary a wrong report, which would only repeat the news.
	if !a.findings.has(inTables, inInputs) {
		a.checkSummary(text)
	}
	if !a.findings.has(inTables, inInputs, inSummary) {
		return a.checkReport()
	}
	return nil
}

func (a *audit) noteChanges(err error) error {
	changes, ok := errors.AsType[replay.Changed](err)
	if !ok {
		return err
	}
	for _, e := range changes {
		a.findings.add(inSources, e)
	}
	return errUnfit
}

func (a *audit) prepare() {
	var matches, records int64
	for _, s := range a.sides {
		s.layout, records = a.conditionLayout(s.Side), records+s.Names.Last
		s.claims, s.rest = s.NewOrdered(s.Name+" claims"), s.NewOrdered(s.Name+" other records")
	}
	for _, pass := range a.Summary.Passes {
		matches += pass.Matches // only speed depends on it
	}
	a.matches = a.Store.NewOrdered("matches", a.Partitions(records), min(max(matches, 1), records))
	a.groups = a.Store.NewSet("groups", a.Partitions(records))
	a.breakKeys = a.Store.NewSet("keys of breaks", a.Partitions(a.Summary.Breaks()))
	a.counterparts = a.sides[0].NewOrdered("counterparts")
	for range a.Workers() {
		a.checkers = append(a.checkers, &checker{audit: a, books: books{}})
	}
}

// each runs tasks 0 to n-1 on all the workers.
func (a *audit) each(n int, task func(c *checker, i int)) error {
	return a.Parallel(n, func(w *replay.Worker, i int) {
		c := a.checkers[w.ID]
		c.Worker = w
		task(c, i)
	})
}

// at returns a line of one of the result's files.
func (a *audit) at(name string, line int64) fault.Place {
	return fault.Place{File: filepath.Join(a.dir, name), Line: line}
}
