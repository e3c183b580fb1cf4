package matched

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
)

// Row is one row of a match, as its break or as the break that it would be: that has no State.
type Row struct {
	books.Break
	Fields *kept.Shape
}

// Match is rows that were matched with each other.
type Match struct {
	On       string // the business date
	Pass     string // "" if by hand
	Decision int64  // if by hand
	Rows     []Row  // the left side's first
}

// SeriesOf returns the series of a row's ID, whether or not it has been a break; nil if there is none.
func SeriesOf(tx *books.Tx, id string) (*books.Series, error) {
	date, isID := kept.DateOf(id)
	if !isID {
		return nil, nil
	}
	if b, err := tx.Break(id); err != nil {
		return nil, err
	} else if b != nil {
		return tx.SeriesByID(b.Series)
	}
	all, err := tx.FindSeries("", "")
	all = slices.DeleteFunc(all, func(s *books.Series) bool {
		first, last := kept.IDRange(s.ID, date)
		return id < first || id > last
	})
	for i, s := range all {
		if i == len(all)-1 {
			return s, err
		}
		if found, err := Find(tx, s.ID, id); err != nil || len(found) > 0 {
			return s, err
		}
	}
	return nil, err
}

// search is the rows that are sought among one run's matches.
type search struct {
	carried map[string]bool
	own     [2]map[int64]string
}

type finder struct {
	tx       *books.Tx
	series   int64
	searches map[books.Place]*search
	found    map[string]*Match
}

func (f *finder) in(p books.Place) *search {
	if f.searches[p] == nil {
		f.searches[p] = &search{carried: map[string]bool{}, own: [2]map[int64]string{{}, {}}}
	}
	return f.searches[p]
}

// Find returns the matches in which some rows of a series now are, by ID. A row that is in none is left out.
func Find(tx *books.Tx, series int64, ids ...string) (map[string]*Match, error) {
	f := finder{tx, series, map[books.Place]*search{}, map[string]*Match{}}
	byDate, byHand := map[string]map[string]bool{}, map[int64]*Match{}
	for _, id := range ids {
		b, err := tx.Break(id)
		date, isID := kept.DateOf(id)
		switch {
		case err != nil:
			return nil, err
		case !isID || b != nil && (b.Series != series || !isMatched(b)):
		case b != nil && b.State == books.Matched:
			if byHand[b.Decision] == nil {
				if byHand[b.Decision], err = f.byHand(b); err != nil {
					return nil, err
				}
			}
			f.found[id] = byHand[b.Decision]
		case b != nil && b.Until > b.Place:
			f.in(b.Until).carried[id] = true
		case b == nil || b.Place != books.Never:
			if byDate[date] == nil {
				byDate[date] = map[string]bool{}
			}
			byDate[date][id] = true
		}
	}
	for date, ids := range byDate {
		if err := f.locate(date, ids); err != nil {
			return nil, err
		}
	}
	for _, p := range slices.Sorted(maps.Keys(f.searches)) {
		runs, err := tx.Runs(series, "place = $2", int64(p))
		if err == nil && len(runs) == 1 {
			err = f.search(runs[0], f.searches[p])
		}
		if err != nil {
			return nil, err
		}
	}
	return f.found, nil
}

// locate finds where some rows are in the runs of their date.
func (f *finder) locate(date string, ids map[string]bool) error {
	runs, err := f.tx.Runs(f.series, "date = $2", date)
	var id []byte
	for _, r := range runs {
		for side := range r.Sides {
			err = cmp.Or(err, ReadRows(f.tx, r, side, func(rows *kept.Rows, all []int32, namer *kept.Namer) error {
				for i := range all {
					if id = namer.AppendID(id[:0], rows, i); ids[string(id)] {
						f.in(r.Place).own[side][rows.Order.Ints[i]] = string(id)
					}
				}
				return nil
			}))
		}
	}
	return err
}

func (f *finder) search(r *books.Run, s *search) error {
	members, matches := [2]map[int64]*Match{{}, {}}, []*Match(nil)
	err := ReadMatches(f.tx, r, func(pass string, m *kept.Match) error {
		var sought []string
		for side := range m.Own {
			for _, order := range m.Own[side] {
				if id, ok := s.own[side][order]; ok {
					sought = append(sought, id)
				}
			}
			for _, id := range m.Carried[side] {
				if s.carried[id] {
					sought = append(sought, strings.Clone(id))
				}
			}
		}
		if sought == nil {
			return nil
		}
		match := &Match{On: r.Place.Date(), Pass: pass}
		for matches = append(matches, match); len(sought) > 0; sought = sought[1:] {
			f.found[sought[0]] = match
		}
		for side := range m.Own {
			for _, order := range m.Own[side] {
				members[side][order] = match
			}
			for _, id := range m.Carried[side] {
				if err := f.addBreak(match, id, nil); err != nil {
					return err
				}
			}
		}
		return nil
	})
	for side := range members {
		if err == nil && len(members[side]) > 0 {
			err = f.addOwn(r, side, members[side])
		}
	}
	for _, m := range matches {
		sortRows(m, r.Sides[0])
	}
	return err
}

func (f *finder) addOwn(r *books.Run, side int, members map[int64]*Match) error {
	return ReadRows(f.tx, r, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		for i, order := range rows.Order.Ints {
			if m := members[order]; m != nil {
				row := Row{books.Break{ID: namer.ID(rows, i), Series: r.Series, Date: r.Date, Due: r.Date, Place: r.Place, Until: r.Place, EndedOn: m.On}, rows.Shape}
				row.Describe(rows, i)
				if err := f.addBreak(m, row.ID, &row); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// addBreak adds a row to a match as its break, or if it has none as it is given.
func (f *finder) addBreak(m *Match, id string, otherwise *Row) error {
	b, err := f.tx.Break(id)
	if err != nil {
		return err
	}
	shapes, err := f.tx.Shapes()
	if b != nil {
		m.Rows = append(m.Rows, Row{*b, shapes[b.Shape]})
	} else if otherwise != nil {
		m.Rows = append(m.Rows, *otherwise)
	}
	return err
}

func (f *finder) byHand(b *books.Break) (*Match, error) {
	ids, err := f.tx.BreaksOf(b.Decision)
	if err != nil {
		return nil, err
	}
	m := &Match{On: b.EndedOn, Decision: b.Decision}
	for _, id := range ids {
		if err := f.addBreak(m, id, nil); err != nil {
			return nil, err
		}
	}
	runs, err := f.tx.Runs(f.series, "place = $2", int64(b.Place))
	if sortRows(m, ""); len(runs) == 1 {
		sortRows(m, runs[0].Sides[0])
	}
	return m, err
}

func sortRows(m *Match, left string) {
	side := func(r *Row) string {
		if r.Side == left {
			return ""
		}
		return r.Side
	}
	slices.SortFunc(m.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(side(&a), side(&b)), cmp.Compare(a.Date, b.Date), cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID))
	})
}
