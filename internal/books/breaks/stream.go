package breaks

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
)

// Sighting is what a source outside any run has seen of a row: that it is unmatched, or no longer is.
type Sighting struct {
	// Side and PrimaryKey are the row's identity. It has one break, whatever else changes.
	Side, PrimaryKey string
	// Date is the business date of the sighting. One that is closed becomes the first open one.
	Date string
	// Position grows with each event of the source, so that a replayed one is passed over. 0 is unknown.
	Position int64

	// Rows is nil if the row has found its counterpart, and otherwise has it at Row.
	Rows                *kept.Rows
	Row                 int
	Reason, Detail, Key string
	// Grace is for how many days a new break is pending.
	Grace int
}

// Report opens, revises and clears breaks outside a run, in the order given and in one transaction. No run
// carries them. A break keeps the date on which it was first seen, and is opened again if it had cleared. One that
// people have ended is only flagged.
func Report(ctx context.Context, s books.Session, plan, partition string, sightings ...Sighting) (*Outcome, error) {
	err := books.CheckName("the plan", plan)
	if partition != "" {
		err = cmp.Or(err, books.CheckName("the partition", partition))
	}
	for i := 0; err == nil && i < len(sightings); i++ {
		err = sightings[i].check()
	}
	if len(sightings) > MostAtOnce {
		err = errTooMany
	}
	if err != nil {
		return nil, err
	}
	return apply(ctx, s, actReport, "", false, func(c *change) error {
		series, err := c.tx.Series(plan, partition)
		if err != nil {
			return err
		}
		if series.ClosedThrough, err = period.ClosedThrough(c.tx, series); err != nil {
			return err
		}
		c.series[series.ID] = series
		if series.Revision == 0 { // it is new; otherwise nothing here bears on a run
			c.revised[series.ID] = true
		}
		f := &feed{change: c, of: series, latest: map[string]*books.Break{}, shapeIDs: map[*kept.Shape]int64{}}
		for _, sighting := range sightings {
			if err := f.take(sighting); err != nil {
				return err
			}
		}
		f.conclude()
		return nil
	})
}

func (s Sighting) check() error {
	switch {
	case s.PrimaryKey == "" || s.Date == "" || s.Grace < 0:
		return refuse("", "a sighting needs a primary key, a date, and no grace below zero")
	case s.Rows != nil && (s.Rows.Shape.Side != s.Side || s.Reason == ""):
		return refuse("", "the unmatched row %s needs a reason, and the fields of its side", fault.Quote(s.PrimaryKey))
	}
	return cmp.Or(books.CheckName("the side", s.Side), figures.CheckDates(s.Date))
}

// feed is a Report under way.
type feed struct {
	*change
	of       *books.Series
	latest   map[string]*books.Break
	shapeIDs map[*kept.Shape]int64
}

func (f *feed) take(s Sighting) error {
	tx, key := f.tx, digest.Of([]byte(s.PrimaryKey))
	if f.of.ClosedThrough != "" {
		s.Date = max(s.Date, books.AddDays(f.of.ClosedThrough, 1))
	}
	var id string
	var position int64
	known, err := tx.Get(`SELECT break, last_event FROM break_keys WHERE series = $1 AND side = $2 AND key_digest = $3`, []any{f.of.ID, s.Side, key}, &id, &position)
	if err != nil {
		return err
	}
	var b *books.Break
	switch {
	case !known && s.Rows != nil:
		b, err = f.add(s)
	case known && (s.Position == 0 || s.Position > position):
		b, err = f.revise(id, s)
	}
	if b == nil || err != nil {
		f.AlreadyDone++
		return err
	}
	f.latest[b.ID] = b
	_, err = tx.Exec(`INSERT INTO break_keys (workspace, series, side, key_digest, break, last_event) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (series, side, key_digest) DO UPDATE SET last_event = excluded.last_event`, tx.Workspace, f.of.ID, s.Side, key, b.ID, max(s.Position, position))
	return err
}

func (f *feed) add(s Sighting) (*books.Break, error) {
	b := &books.Break{
		ID: kept.NewNamer(f.of.ID, s.Date, s.Rows.Shape).KeyID(s.PrimaryKey), Series: f.of.ID, Side: s.Side, Date: s.Date,
		State: books.Opened, Place: books.Never, Until: books.Never, Due: books.AddDays(s.Date, s.Grace), Lines: books.Storable(s.PrimaryKey),
	}
	if err := f.fill(b, s); err != nil {
		return nil, err
	}
	return b, f.tx.AddBreak(b)
}

// revise returns nil if the sighting is no news.
func (f *feed) revise(id string, s Sighting) (*books.Break, error) {
	was, err := f.tx.Break(id)
	if err != nil {
		return nil, err
	}
	b := *was
	if s.Rows != nil {
		if err := f.fill(&b, s); err != nil {
			return nil, err
		}
	}
	switch decided := was.State != books.Opened && was.State != books.Cleared; {
	case decided && s.Rows == nil:
		b.Flag = "its counterpart arrived after it was " + spoken(was.State)
	case decided:
		changed := b.Cells != was.Cells || b.Amount != was.Amount || b.Currency != was.Currency
		if b = *was; changed {
			b.Flag = "its row changed after it was " + spoken(was.State)
		}
	case s.Rows != nil:
		b.State, b.EndedOn = books.Opened, ""
	case was.State == books.Opened:
		b.State, b.EndedOn = books.Cleared, max(s.Date, b.Date)
	}
	if b == *was {
		return nil, nil
	}
	b.Version++
	_, err = f.tx.Exec(`UPDATE breaks SET state = $2, ended_on = $3, reason = $4, detail = $5, key = $6, amount = $7, size = $8, currency = $9,
		shape = $10, cells = $11, flag = $12, version = $13 WHERE id = $1`,
		b.ID, string(b.State), b.EndedOn, b.Reason, b.Detail, b.Key, b.Amount, books.SizeOf(b.Amount), b.Currency, b.Shape, b.Cells, b.Flag, b.Version)
	return &b, err
}

func (f *feed) fill(b *books.Break, s Sighting) (err error) {
	if f.shapeIDs[s.Rows.Shape] == 0 {
		f.shapeIDs[s.Rows.Shape], err = f.tx.AddShape(s.Rows.Shape)
	}
	b.Shape, b.Cells = f.shapeIDs[s.Rows.Shape], books.Storable(string(kept.AppendCells(nil, s.Rows.Fields.Cols, s.Row)))
	b.Reason, b.Detail, b.Key = books.Storable(s.Reason), books.Storable(s.Detail), books.Storable(s.Key)
	b.Amount, b.Currency = string(s.Rows.Amount.Append(nil, s.Row)), books.Storable(string(s.Rows.Currency.Append(nil, s.Row)))
	return err
}

// conclude notes each break once, in the state that it was left in.
func (f *feed) conclude() {
	for _, id := range slices.Sorted(maps.Keys(f.latest)) {
		f.noteState(f.latest[id])
	}
}
