package books

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/wire"
)

// Series is the runs of one plan for one partition. Open rows carry forward only within it.
type Series struct {
	ID        int64  `json:"-"`
	Plan      string `json:"plan"`
	Partition string `json:"partition"`
	// Live says that a watch feeds it. It has breaks and no runs, and shares nothing with the plan's series that do.
	Live bool `json:"live,omitempty"`
	// Revision grows with every change that bears on what a run would match.
	Revision      int64  `json:"-"`
	ClosedThrough string `json:"closed_through,omitempty"`
}

func (s *Series) String() string {
	switch {
	case s.Live && s.Partition != "":
		return fmt.Sprintf("%s (%s, live)", s.Plan, s.Partition)
	case s.Live:
		return s.Plan + " (live)"
	case s.Partition != "":
		return fmt.Sprintf("%s (%s)", s.Plan, s.Partition)
	}
	return s.Plan
}

// Number spells its ID for a statement.
func (s *Series) Number() string { return strconv.FormatInt(s.ID, 10) }

// livePart starts the stored partition of a live series. No run can name it, since no partition has a tab.
const livePart = "live\t"

func (s *Series) part() string {
	if s.Live {
		return livePart + s.Partition
	}
	return s.Partition
}

func (s *Series) readPart() { s.Partition, s.Live = strings.CutPrefix(s.Partition, livePart) }

// numberOf turns some names into a number above zero.
func numberOf(names ...string) int64 {
	var text []byte
	for _, name := range names {
		text = wire.AppendText(text, name)
	}
	sum := sha256.Sum256(text)
	return int64(binary.BigEndian.Uint64(sum[:])>>1 | 1)
}

// Series returns a series, with revision 0 if nothing has been recorded in it.
func (tx *Tx) Series(plan, partition string) (*Series, error) {
	s := &Series{ID: numberOf(tx.Workspace, plan, partition), Plan: plan, Partition: partition}
	_, err := tx.Get(`SELECT revision, closed_through FROM series WHERE id = $1`, []any{s.ID}, &s.Revision, &s.ClosedThrough)
	return s, err
}

// LiveSeries is Series for what a watch finds.
func (tx *Tx) LiveSeries(plan, partition string) (*Series, error) {
	s, err := tx.Series(plan, livePart+partition)
	s.readPart()
	return s, err
}

// SeriesByID returns the series of a break or a run.
func (tx *Tx) SeriesByID(id int64) (*Series, error) {
	s := &Series{ID: id}
	found, err := tx.Get(`SELECT plan, part, revision, closed_through FROM series WHERE id = $1 AND workspace = $2`, []any{id, tx.Workspace},
		&s.Plan, &s.Partition, &s.Revision, &s.ClosedThrough)
	if s.readPart(); err == nil && !found {
		err = fmt.Errorf("the books have no series %d", id)
	}
	return s, err
}

// FindSeries returns the workspace's series of runs by plan and partition. An empty name stands for all, and one that
// the books do not know is an error. Whatever settles, proves, traces or closes starts here, and so never meets a live row.
func (tx *Tx) FindSeries(plan, partition string) ([]*Series, error) {
	all, err := tx.AllSeries(plan, partition)
	if all = slices.DeleteFunc(all, func(s *Series) bool { return s.Live }); len(all) > 0 || plan+partition == "" || err != nil {
		return all, err
	}
	return nil, &fault.Error{
		Problem: fmt.Sprintf("the books have only live results of %s, and it is a plan's nightly runs that are settled, proved, traced and closed",
			strings.TrimSpace((&Series{Plan: plan, Partition: partition}).String())),
		Mend: "give each side a from: that is a query or an export, keep its stream under live:, and record each date with tieout run PLAN --date DATE --books",
	}
}

// AllSeries is FindSeries with the live ones too, which follow the others of their plan.
func (tx *Tx) AllSeries(plan, partition string) (found []*Series, err error) {
	var plans, partitions []string
	err = tx.Each(`SELECT id, plan, part, revision, closed_through FROM series WHERE workspace = $1`, []any{tx.Workspace}, func(scan Scan) error {
		s := new(Series)
		err := scan(&s.ID, &s.Plan, &s.Partition, &s.Revision, &s.ClosedThrough)
		s.readPart()
		if plans = append(plans, s.Plan); plan == "" || plan == s.Plan {
			if partitions = append(partitions, s.Partition); partition == "" || partition == s.Partition {
				found = append(found, s)
			}
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case plan != "" && partitions == nil:
		return nil, unknown("plan", plan, plans)
	case partition != "" && found == nil:
		return nil, unknown("partition", partition, partitions)
	}
	slices.SortFunc(found, func(a, b *Series) int {
		return slices.Compare([]string{a.Plan, strconv.FormatBool(a.Live), a.Partition}, []string{b.Plan, strconv.FormatBool(b.Live), b.Partition})
	})
	return found, nil
}

func unknown(kind, name string, known []string) error {
	e := &fault.Error{Problem: fmt.Sprintf("the books have no %s %s", kind, fault.Quote(name)), Mend: fault.DidYouMean(name, known)}
	if e.Mend == "" {
		e.Mend = "see what they hold with tieout status"
	}
	return e
}

// Revise stores a series, and notes a change to which of its rows are open. A run that
// is under way then matches again before it is recorded.
func (tx *Tx) Revise(s *Series) error {
	s.Revision++
	_, err := tx.Exec(`INSERT INTO series (id, workspace, plan, part, revision, closed_through) VALUES ($1, $2, $3, $4, 1, $5)
		ON CONFLICT (id) DO UPDATE SET revision = series.revision + 1, closed_through = excluded.closed_through`,
		s.ID, tx.Workspace, s.Plan, s.part(), s.ClosedThrough)
	return err
}

// LastDate returns the latest business date that has been run, by which breaks age, or "".
func (tx *Tx) LastDate(s *Series) (date string, err error) {
	_, err = tx.Get(`SELECT date FROM runs WHERE series = $1 ORDER BY date DESC LIMIT 1`, []any{s.ID}, &date)
	return date, err
}

// NoteGrace must hear of every Due that a break is given.
func (tx *Tx) NoteGrace(b *Break) error {
	if b.Due <= b.Date {
		return nil
	}
	_, err := tx.Exec(`INSERT INTO graces (workspace, series, days) VALUES ($1, $2, $3)
		ON CONFLICT (series) DO UPDATE SET days = excluded.days WHERE graces.days < excluded.days`, tx.Workspace, b.Series, DaysBetween(b.Date, b.Due))
	return err
}

// PendingFrom returns the earliest business date whose breaks may still be pending on some day.
func (tx *Tx) PendingFrom(s *Series, day string) (string, error) {
	var longest int
	_, err := tx.Get(`SELECT days FROM graces WHERE series = $1`, []any{s.ID}, &longest)
	return AddDays(day, 1-longest), err
}

// Today returns the business date on which a person's decision is booked:
// that of the series' last run, or the first open one if that is later. It is "" if there is neither.
func (tx *Tx) Today(s *Series) (date string, err error) {
	var last Place
	if _, err = tx.Get(`SELECT place FROM runs WHERE series = $1 ORDER BY place DESC LIMIT 1`, []any{s.ID}, &last); last != 0 {
		date = last.Date()
	}
	if s.ClosedThrough != "" {
		date = max(date, AddDays(s.ClosedThrough, 1))
	}
	return date, err
}
