package status

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
)

const (
	// pieceSize is about how many breaks are read again when one of them is new, or had ended.
	pieceSize = 256
	// mostPatched is how many of a piece are worth reading one by one.
	mostPatched = pieceSize / 4
)

// piece is the tally of the breaks whose IDs follow those of the piece before, up to last.
type piece struct {
	last string
	tally
	// These remember each open break in ten bytes, so that it can be taken out of the tally when it changes.
	open    []uint64 // in order
	labelOf []uint16
	labels  []label
}

// numberOf gives the first 60 bits of an ID's own part, in the order of IDs.
func numberOf(id string) uint64 {
	const digits = 12
	name := kept.NameIn(id)
	n, _ := strconv.ParseUint(name[:min(len(name), digits)], 36, 64) // an ID has only digits and letters
	return n
}

func (p *piece) remember(number uint64, l label) {
	at := slices.Index(p.labels, l)
	if at < 0 {
		at, p.labels = len(p.labels), append(p.labels, l)
	}
	p.open, p.labelOf = append(p.open, number), append(p.labelOf, uint16(at))
}

// canPatch reports whether some breaks are few, and were all open.
func (p *piece) canPatch(ids []string) bool {
	return len(ids) <= mostPatched && !slices.ContainsFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(p.open, numberOf(id))
		return !found
	})
}

// patched returns the piece with some open breaks as they now are, by their numbers.
func (p *piece) patched(now map[uint64]*counted) (*piece, error) {
	var sum adder
	fresh, err := &piece{last: p.last, open: make([]uint64, 0, len(p.open)), labelOf: make([]uint16, 0, len(p.open))}, sum.merge(&p.tally)
	for i, number := range p.open {
		b := now[number]
		if b == nil {
			fresh.remember(number, p.labels[p.labelOf[i]])
			continue
		}
		was := *b // only a run of its own date changes the rest, and that has the whole date read
		was.state, was.label = string(books.Opened), p.labels[p.labelOf[i]]
		if err = cmp.Or(err, sum.count(&was, -1), sum.count(b, 1)); b.isOpen() {
			fresh.remember(number, b.label)
		}
	}
	fresh.tally = sum.result()
	return fresh, err
}

// sheet is the breaks of a series' business date. Its pieces cover every ID that the date can have.
type sheet struct {
	pieces []*piece
	tally
}

// touched is the IDs of the breaks that have changed, by the places of their pieces.
type touched map[int][]string

func (t touched) add(s *sheet, id string) {
	at, _ := slices.BinarySearchFunc(s.pieces, id, func(p *piece, id string) int { return cmp.Compare(p.last, id) })
	if len(t[at]) <= mostPatched {
		t[at] = append(t[at], id)
	}
}

// recount returns the sheet of a date after some changes. Without an old one it reads all. It returns nil if the date has no breaks.
func recount(tx *books.Tx, series *books.Series, date string, old *sheet, changed touched) (*sheet, error) {
	first, last := kept.IDRange(series.ID, date)
	if old == nil {
		old, changed = &sheet{pieces: []*piece{{last: last}}}, touched{0: {first}}
	}
	now, err := old.readPatches(tx, series, changed)
	s, after := new(sheet), first[:len(first)-1]
	for i := 0; err == nil && i < len(old.pieces); i++ {
		fresh := []*piece{old.pieces[i]}
		switch p := old.pieces[i]; {
		case changed[i] == nil:
		case p.canPatch(changed[i]):
			fresh[0], err = p.patched(now)
		default:
			fresh, err = readPieces(tx, series, after, p.last)
		}
		s.pieces, after = append(s.pieces, fresh...), old.pieces[i].last
	}
	if err != nil {
		return nil, err
	}
	if err := s.addUp(); err != nil || s.lots == nil {
		return nil, err
	}
	return s, nil
}

// readPatches reads the changed breaks of the pieces that can be patched.
func (s *sheet) readPatches(tx *books.Tx, series *books.Series, changed touched) (map[uint64]*counted, error) {
	var ids []string
	for at, some := range changed {
		if s.pieces[at].canPatch(some) {
			ids = append(ids, some...)
		}
	}
	now := map[uint64]*counted{}
	return now, tx.EachIn(`SELECT `+countedColumns+` FROM breaks WHERE series + 0 = `+series.Number()+` AND id IN`, ids, func(scan books.Scan) error {
		b := new(counted)
		err := b.scan(scan, series.Live)
		now[numberOf(b.id)] = b
		return err
	})
}

func (s *sheet) addUp() error {
	if s.tally = s.pieces[0].tally; len(s.pieces) == 1 {
		return nil
	}
	var all adder
	for _, p := range s.pieces {
		if err := all.merge(&p.tally); err != nil {
			return err
		}
	}
	s.tally = all.result()
	return nil
}

// readPieces adds up a range of IDs.
func readPieces(tx *books.Tx, series *books.Series, after, last string) (pieces []*piece, err error) {
	var b counted
	p, sum, n := new(piece), new(adder), 0
	end := func(id string) {
		p.last, p.tally = id, sum.result()
		pieces, p, sum, n = append(pieces, p), new(piece), new(adder), 0
	}
	err = tx.Each(`SELECT `+countedColumns+` FROM breaks WHERE id > $1 AND id <= $2 AND series + 0 = $3 ORDER BY id`, []any{after, last, series.ID}, func(scan books.Scan) error {
		if n == pieceSize {
			end(b.id)
		}
		if err := b.scan(scan, series.Live); err != nil {
			return err
		}
		if n++; b.isOpen() {
			p.remember(numberOf(b.id), b.label)
		}
		return sum.count(&b, 1)
	})
	end(last)
	return pieces, err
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
