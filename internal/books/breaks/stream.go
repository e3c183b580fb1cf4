package breaks

import (
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/digest"
)

// InvariantSide starts the side of a violation, which goes on with the invariant's name.
const InvariantSide = "invariant/"

// Sighting is what a watch has seen: that something is wrong, or no longer is.
type Sighting struct {
	// Finding is its identity. It has one break, whatever else changes.
	Finding string
	Ended   bool
	// Time is in microseconds since 1970. Date is its business date; one that is closed becomes the first open one.
	Time   int64
	Date   string
	Detail string

	// The rest is for one that has not ended. The shape has its side, and the cells are as a break's.
	Shape                      *books.Shape
	Cells, Lines, Reason, Key  string
	Amount, Currency, Evidence string
}

// Rules are a plan's, for live breaks.
type Rules interface {
	// Due returns the first date on which a new break is no longer pending.
	Due(b *books.Break) string
	// Apply may assign open breaks, write them off or flag them.
	Apply(shapes map[int64]*books.Shape, open []*books.Break)
}

// Report opens, revises and clears the breaks of a live series, in the order given. A break keeps the date on which it was first seen.
// What people decided stands while the finding is as they saw it: one that changes or comes back is opened again, and flagged.
func Report(tx *books.Tx, series *books.Series, rules Rules, sightings []Sighting) error {
	f, err := newFeed(tx, series, rules)
	if err != nil {
		return err
	}
	names := make([]string, len(sightings))
	for i := range sightings {
		names[i] = kept.FindingName(series.ID, sightings[i].Finding)
	}
	if err := f.load(slices.Compact(slices.Sorted(slices.Values(names)))); err != nil {
		return err
	}
	for i := range sightings {
		if err := f.take(names[i], &sightings[i]); err != nil {
			return err
		}
	}
	return f.conclude()
}

// feed is a Report under way.
type feed struct {
	*change
	of        *books.Series
	rules     Rules
	firstOpen string
	findings  map[string]*finding // by name
	shapeIDs  map[*books.Shape]int64
	undone    map[int64]bool // the requests that have lost a break
}

// finding is what a watch last said of a break.
type finding struct {
	name, id string
	entry    int64 // of the log, in which it was first reported
	// substance is a digest of what a decision rests on.
	substance        string
	ended            bool
	ending, evidence string // neither is loaded
	was, now         books.Break
	seen             bool // in this report
}

func newFeed(tx *books.Tx, series *books.Series, rules Rules) (*feed, error) {
	f := &feed{change: newChange(actReport), of: series, rules: rules, findings: map[string]*finding{}, shapeIDs: map[*books.Shape]int64{}, undone: map[int64]bool{}}
	closed, err := period.ClosedThrough(tx, series)
	if err != nil {
		return nil, err
	}
	if closed != "" {
		f.firstOpen = books.AddDays(closed, 1)
	}
	f.viewer, err = newViewer(tx)
	return f, err
}

func (f *feed) load(names []string) error {
	var ids []string
	err := f.tx.EachIn(`SELECT name, finding, break, entry, substance, ended FROM findings WHERE name IN`, names, func(scan books.Scan) error {
		known := new(finding)
		err := scan(&known.name, &known.id, &known.was.ID, &known.entry, &known.substance, &known.ended)
		f.findings[known.name], ids = known, append(ids, known.was.ID)
		return err
	})
	if err != nil {
		return err
	}
	return f.tx.EachIn(`SELECT `+books.BreakColumns+` FROM breaks WHERE id IN`, ids, func(scan books.Scan) error {
		var b books.Break
		if err := books.ScanBreak(scan, &b); err != nil {
			return err
		}
		known := f.findings[kept.NameIn(b.ID)]
		known.was, known.now = b, b
		return nil
	})
}

func (f *feed) take(name string, s *Sighting) (err error) {
	known, date := f.findings[name], max(s.Date, f.firstOpen)
	if s.Ended {
		if known != nil && !known.ended {
			known.end(s, date)
		}
		return nil
	}
	if known == nil || known.now.State == "" {
		known = &finding{name: name, id: s.Finding}
		known.now = books.Break{ID: kept.NamedID(f.of.ID, date, name), Series: f.of.ID, Side: s.Shape.Side, Date: date, State: books.Opened, Lines: books.Storable(s.Lines), Order: s.Time}
		known.now.Due, f.findings[name] = f.rules.Due(&known.now), known
	}
	if f.shapeIDs[s.Shape] == 0 {
		f.shapeIDs[s.Shape], err = f.tx.AddShape(s.Shape)
	}
	b, substance := &known.now, s.substance()
	if isDecided := b.Decision != 0; b.State == books.Cleared || !isDecided && substance != known.substance {
		b.State, b.EndedOn = books.Opened, ""
	} else if isDecided && (known.ended || substance != known.substance) {
		b.Flag = "it changed after it was " + spoken(b.State)
		if known.ended {
			b.Flag = "it came back after it was " + spoken(b.State)
		}
		f.undone[b.Decision] = true
		b.State, b.EndedOn, b.Decision, b.Reopened = books.Opened, "", 0, true
	}
	if known.ended || s.Time < b.Order { // a revision does not mend the moments that it had spoiled
		b.Order = s.Time
	}
	b.Shape, b.Cells = f.shapeIDs[s.Shape], books.Storable(s.Cells)
	b.Reason, b.Detail, b.Key = books.Storable(s.Reason), books.Storable(s.Detail), books.Storable(s.Key)
	b.Amount, b.Currency = s.Amount, books.Storable(s.Currency)
	known.seen, known.substance, known.ended, known.ending, known.evidence = true, substance, false, "", books.Storable(s.Evidence)
	return err
}

// substance takes in the evidence, since a violation may grow worse with the same fields. It leaves out the detail, which is only words.
func (s *Sighting) substance() string {
	return digest.Of([]byte(strings.Join([]string{s.Amount, s.Currency, s.Cells, s.Reason, s.Evidence}, "\x00")))[:24]
}

func isViolation(side string) bool { return strings.HasPrefix(side, InvariantSide) }

func (f *finding) end(s *Sighting, date string) {
	f.seen, f.ended, f.ending = true, true, books.Storable(s.Detail)
	if b := &f.now; b.Decision == 0 {
		b.State, b.EndedOn = books.Cleared, max(date, b.Date)
	} else {
		b.Flag = "the watch cleared it after it was " + spoken(b.State)
	}
}

// conclude writes each break once, as it was left.
func (f *feed) conclude() (err error) {
	var seen []*finding
	var open []*books.Break
	for _, name := range slices.Sorted(maps.Keys(f.findings)) {
		if known := f.findings[name]; known.seen {
			if seen = append(seen, known); known.now.State == books.Opened {
				open = append(open, &known.now)
			}
		}
	}
	if len(seen) == 0 {
		return nil
	}
	if f.shapes, err = f.tx.Shapes(); err != nil {
		return err
	}
	f.rules.Apply(f.shapes, open)
	if err := f.store(seen); err != nil {
		return err
	}
	// The findings name their entry, and undoing goes by them, so it has an entry of its own.
	if err := f.recordAs(f.of.String()); err != nil {
		return err
	}
	if err := f.storeFindings(seen); err != nil || len(f.undone) == 0 {
		return err
	}
	return f.undo()
}

// undo opens the other breaks of the matches by hand that have lost one.
func (f *feed) undo() error {
	f.detail, f.touched = detail{}, nil
	for _, request := range slices.Sorted(maps.Keys(f.undone)) {
		list, err := breaksOf(f.tx, request, false)
		for i := 0; err == nil && i < len(list); i++ {
			if b := list[i]; b.State == books.Matched && b.Decision == request {
				b.Flag = "another row of its match by hand has changed"
				if err = f.open(b, false); err == nil {
					err = f.relabel(b)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	if err := f.retire(f.undone); err != nil {
		return err
	}
	return f.recordAs(f.of.String())
}
