package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/kept"
)

// pieceSize is about how many breaks are read again when one changes.
const pieceSize = 256

// fate is what breaks have in common that are added up as one lot.
type fate struct {
	due      string // "" once they have ended
	endedOn  string // "" while they are open
	negative bool
}

// lot is some breaks of one date, side, currency and fate.
type lot struct {
	fate
	figures.Total
}

// tally is what some breaks of one date come to. It never changes once it is made.
type tally struct {
	lots     []lot
	assigned map[string]int64 // the open ones
	flagged  int64
}

// adder makes a tally.
type adder struct {
	tally
	totals map[fate]figures.Totals
}

func (a *adder) of(f fate) figures.Totals {
	if a.totals == nil {
		a.totals = map[fate]figures.Totals{}
	}
	if a.totals[f] == nil {
		a.totals[f] = figures.Totals{}
	}
	return a.totals[f]
}

func (a *adder) assign(to string, n int64) {
	if a.assigned == nil {
		a.assigned = map[string]int64{}
	}
	a.assigned[to] += n
}

func (a *adder) result() tally {
	for f, totals := range a.totals {
		for _, total := range totals.List() {
			a.lots = append(a.lots, lot{f, total})
		}
	}
	return a.tally
}

// piece is the tally of the breaks whose IDs follow those of the piece before, up to last.
type piece struct {
	last string
	tally
}

// sheet is the breaks of a series' business date. Its pieces cover every ID that the date can have.
type sheet struct {
	pieces []*piece
	tally
}

// pieceOf returns the place of the piece that has an ID.
func (s *sheet) pieceOf(id string) int {
	at, _ := slices.BinarySearchFunc(s.pieces, id, func(p *piece, id string) int { return cmp.Compare(p.last, id) })
	return at
}

// recount returns the sheet of a date with some pieces read again. Without an old one it reads all. It returns nil if the date has no breaks.
func recount(tx *books.Tx, series *books.Series, date string, old *sheet, stale map[int]bool) (*sheet, error) {
	first, last := kept.IDRange(series.ID, date)
	if old == nil {
		old, stale = &sheet{pieces: []*piece{{last: last}}}, map[int]bool{0: true}
	}
	s, after := new(sheet), first[:len(first)-1]
	for i := 0; i < len(old.pieces); i++ {
		if stale[i] {
			for stale[i+1] {
				i++
			}
			fresh, err := readPieces(tx, series, after, old.pieces[i].last)
			if err != nil {
				return nil, err
			}
			s.pieces = append(s.pieces, fresh...)
		} else {
			s.pieces = append(s.pieces, old.pieces[i])
		}
		after = old.pieces[i].last
	}
	if err := s.addUp(); err != nil || s.lots == nil {
		return nil, err
	}
	return s, nil
}

func (s *sheet) addUp() error {
	if s.tally = s.pieces[0].tally; len(s.pieces) == 1 {
		return nil
	}
	var all adder
	for _, p := range s.pieces {
		for _, l := range p.lots {
			if err := all.of(l.fate).AddTotal(l.Total); err != nil {
				return err
			}
		}
		for to, n := range p.assigned {
			all.assign(to, n)
		}
		all.flagged += p.flagged
	}
	s.tally = all.result()
	return nil
}

// readPieces adds up a range of IDs. It leaves out the amounts of live breaks, which a watch revises without naming them in the log.
func readPieces(tx *books.Tx, series *books.Series, after, last string) (pieces []*piece, err error) {
	var some adder
	var id, state, due, endedOn, side, currency, amount, assignee, flag string
	n := 0
	err = tx.Each(`SELECT id, state, due, ended_on, side, currency, amount, assignee, flag FROM breaks WHERE id > $1 AND id <= $2 AND series + 0 = $3 ORDER BY id`,
		[]any{after, last, series.ID}, func(scan books.Scan) error {
			if n++; n > pieceSize {
				pieces, n = append(pieces, &piece{id, some.result()}), 1
				some = adder{}
			}
			if err := scan(&id, &state, &due, &endedOn, &side, &currency, &amount, &assignee, &flag); err != nil {
				return err
			}
			if series.Live {
				currency, amount = "", ""
			}
			f := fate{negative: strings.HasPrefix(amount, "-")}
			if state != string(books.Opened) {
				f.endedOn = cmp.Or(endedOn, startOfTime)
			} else if f.due = due; assignee != "" {
				some.assign(assignee, 1)
			}
			if flag != "" {
				some.flagged++
			}
			return some.of(f).Add(side, currency, amount)
		})
	return append(pieces, &piece{last, some.result()}), err
}

const startOfTime = "0000-01-01"

// datesOfBreaks returns those of all series, with one look at the index for each.
func datesOfBreaks(tx *books.Tx) (dates []string, err error) {
	for id := ""; ; {
		dates = append(dates, "")
		if found, err := tx.Get(`SELECT id, date FROM breaks WHERE id > $1 ORDER BY id LIMIT 1`, []any{id}, &id, &dates[len(dates)-1]); !found {
			return dates[:len(dates)-1], err
		}
		day, _, _ := strings.Cut(id, "-")
		id = max(id, day+"-"+strings.Repeat("z", kept.IDLength))
	}
}
