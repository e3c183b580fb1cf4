package settle

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
)

type dateKey struct {
	series int64
	date   string
}

// runDate is a business date that some source covers.
type runDate struct {
	series              *books.Series
	date                string
	sides               []string
	inputs, fingerprint string
	booked              string // the day of its last correction, or else the date
}

// survey returns the dates in some scopes, in order, and a digest of their matched rows.
func survey(tx *books.Tx, scopes []terms.Scope, through string) (dates []*runDate, basis string, err error) {
	all, err := tx.FindSeries("", "")
	if err != nil {
		return nil, "", err
	}
	var sum digest.Digest
	for _, series := range all {
		if !slices.ContainsFunc(scopes, func(s terms.Scope) bool { return s.Plan == series.Plan }) {
			continue
		}
		own, err := datesOf(tx, series, through)
		if err != nil {
			return nil, "", err
		}
		for _, d := range own {
			if !slices.ContainsFunc(scopes, func(s terms.Scope) bool { return s.Covers(series.Plan, series.Partition, d.date) }) {
				continue
			}
			if d.fingerprint, err = matched.Fingerprint(tx, series.ID, d.date); err != nil {
				return nil, "", err
			}
			fmt.Fprintln(&sum, series.ID, d.date, d.fingerprint)
			dates = append(dates, d)
		}
	}
	return dates, sum.Hex(), nil
}

func datesOf(tx *books.Tx, series *books.Series, through string) (dates []*runDate, err error) {
	query := `SELECT place, date, inputs, left_side, right_side FROM runs WHERE series = $1 AND workspace = $2 AND date <= $3 ORDER BY date, place`
	err = tx.Each(query, []any{series.ID, tx.Workspace, through}, func(scan books.Scan) error {
		var date, inputs, left, right string
		var place books.Place
		err := scan(&place, &date, &inputs, &left, &right)
		if n := len(dates); n == 0 || dates[n-1].date != date {
			dates = append(dates, &runDate{series: series, date: date})
		}
		d := dates[len(dates)-1]
		d.inputs, d.sides, d.booked = digest.Of([]byte(d.inputs+inputs)), append(d.sides, left, right), place.Date()
		return err
	})
	return dates, err
}

// portions returns what the approved settlements of a name have paid.
func portions(tx *books.Tx, name string) (map[dateKey]ledger.Portion, error) {
	found := map[dateKey]ledger.Portion{}
	query := `SELECT series, date, file, sides, fingerprint, inputs, pricing, waiting, due FROM settled WHERE workspace = $1 AND name = $2`
	return found, tx.Each(query, []any{tx.Workspace, name}, func(scan books.Scan) error {
		var p ledger.Portion
		err := scan(&p.Series, &p.Date, &p.File, &p.Sides, &p.Fingerprint, &p.Inputs, &p.Pricing, &p.Waiting, &p.Due)
		found[dateKey{p.Series, p.Date}] = p
		return err
	})
}

func putPortion(tx *books.Tx, name string, p *ledger.Portion) error {
	_, err := tx.Exec(`INSERT INTO settled (workspace, name, series, date, file, sides, fingerprint, inputs, pricing, waiting, due)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (workspace, series, date, name) DO UPDATE SET file = excluded.file, sides = excluded.sides, fingerprint = excluded.fingerprint,
			inputs = excluded.inputs, pricing = excluded.pricing, waiting = excluded.waiting, due = excluded.due`,
		tx.Workspace, name, p.Series, p.Date, p.File, p.Sides, p.Fingerprint, p.Inputs, p.Pricing, p.Waiting, p.Due)
	return err
}

// rivals refuses dates that terms of another name have paid for. It goes by date and not
// by row, since the two sides of a match are the same money under different IDs.
type rivals struct {
	tx      *books.Tx
	name    string
	allowed []string
	// file is that of the terms, if they are at hand.
	file string
}

func (r *rivals) check(s *ledger.Step) error {
	if s.File == "" || s.File == s.Before {
		return nil
	}
	var others []string
	query := `SELECT name FROM settled WHERE workspace = $1 AND series = $2 AND date = $3 AND name <> $4 AND file <> '' ORDER BY name`
	err := r.tx.Each(query, []any{r.tx.Workspace, s.Series, s.Date, r.name}, func(scan books.Scan) error {
		others = append(others, "")
		return scan(&others[len(others)-1])
	})
	for _, other := range others {
		if err == nil && !slices.Contains(r.allowed, other) {
			err = r.consult(other, s)
		}
	}
	return err
}

// consult asks whether the other terms have allowed these.
func (r *rivals) consult(other string, s *ledger.Step) error {
	_, theirs, err := lastApproved(r.tx, other)
	if err != nil {
		return err
	}
	if slices.Contains(theirs.Alongside, r.name) {
		r.allowed = append(slices.Clip(r.allowed), other)
		return nil
	}
	return &fault.Error{
		Place: fault.Place{File: r.file},
		Problem: fmt.Sprintf("the terms %s have already settled rows of %s on %s, so %s could pay for them twice",
			fault.Quote(other), &books.Series{Plan: s.Plan, Partition: s.Partition}, s.Date, fault.Quote(r.name)),
		Mend: fmt.Sprintf("if these are the same terms, keep their old name; if both are meant to pay, add alongside: %s; or start the source later, with from", fault.Quote(other)),
	}
}
