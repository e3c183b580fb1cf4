package books

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Every write notes which breaks it has changed, in one short row, so that an index outside the database can tell what it lacks.

const (
	// keptChanges is for how many entries of the log the notes are kept.
	keptChanges = 10_000
	// Past so many IDs of one date and series, or of a whole write, only the first and last of each date are noted.
	mostOfDate, mostOfWrite = 64, 512
	// DatePrefix is the length of the part of an ID that a series' date shares.
	DatePrefix = 13
)

// Span is the IDs from First to Last, with both.
type Span struct{ First, Last string }

// EveryID is the span of all breaks.
var EveryID = Span{"0", "z"}

// Position is an entry of a workspace's log. Its hash tells it from the same entry of restored books.
type Position struct {
	Entry int64
	Hash  string
}

type touched struct {
	Span
	ids []string // one more than mostOfDate says that there are too many
}

// Touch notes that a break was added or changed. Exec sees to it for an UPDATE, and AddBreaks for its own.
func (tx *Tx) Touch(id string) {
	prefix := id[:min(len(id), DatePrefix)]
	t := tx.touched[prefix]
	if t == nil {
		t = tx.touchSpan(prefix, Span{id, id})
	}
	if t.First, t.Last = min(t.First, id), max(t.Last, id); len(t.ids) <= mostOfDate {
		t.ids = append(t.ids, id)
	}
}

func (tx *Tx) touchSpan(name string, s Span) *touched {
	if tx.touched == nil {
		tx.touched = map[string]*touched{}
	}
	tx.touched[name] = &touched{Span: s}
	return tx.touched[name]
}

var (
	changesBreaks = regexp.MustCompile(`^\s*(UPDATE|DELETE FROM) breaks\s`)
	ofOneBreak    = regexp.MustCompile(`WHERE id = \$(\d+)\s*(AND|$)`)
)

// toucherOf returns what notes the breaks that a statement changes, or nil. One that does not name its break is taken to change all.
func (tx *Tx) toucherOf(query string) func(args []any) {
	if !changesBreaks.MatchString(query) {
		return nil
	}
	found := ofOneBreak.FindStringSubmatch(query)
	if found == nil {
		return func([]any) { tx.touchSpan("", EveryID) }
	}
	place, _ := strconv.Atoi(found[1]) // it is digits
	return func(args []any) { tx.Touch(args[place-1].(string)) }
}

func (tx *Tx) storeTouched() error {
	if len(tx.touched) == 0 {
		return nil
	}
	count := 0
	for _, t := range tx.touched {
		count += len(t.ids)
	}
	var ends []string
	for _, name := range slices.Sorted(maps.Keys(tx.touched)) {
		t := tx.touched[name]
		if count > mostOfWrite || len(t.ids) == 0 || len(t.ids) > mostOfDate {
			ends = append(ends, t.First, t.Last)
			continue
		}
		for _, id := range t.ids {
			ends = append(ends, id, id)
		}
	}
	head, err := tx.Position()
	if err == nil {
		_, err = tx.Exec(`INSERT INTO break_changes (workspace, entry, spans) VALUES ($1, $2, $3)`, tx.Workspace, head.Entry, strings.Join(ends, " "))
	}
	if err == nil {
		_, err = tx.Exec(`DELETE FROM break_changes WHERE workspace = $1 AND entry <= $2`, tx.Workspace, head.Entry-keptChanges)
	}
	return err
}

// Position returns the last entry of the log.
func (tx *Tx) Position() (p Position, err error) {
	_, err = tx.Get(`SELECT seq, hash FROM log WHERE workspace = $1 ORDER BY seq DESC LIMIT 1`, []any{tx.Workspace}, &p.Entry, &p.Hash)
	return p, err
}

// ChangedSince returns spans that hold every break added or changed after a position. If the books cannot tell, that is EveryID.
func (tx *Tx) ChangedSince(p Position) (spans []Span, err error) {
	head, err := tx.Position()
	if err != nil || head == p {
		return nil, err
	}
	known, err := tx.Get(`SELECT 1 FROM log WHERE workspace = $1 AND seq = $2 AND hash = $3`, []any{tx.Workspace, p.Entry, p.Hash}, new(int))
	if !known || head.Entry-p.Entry >= keptChanges {
		return []Span{EveryID}, err
	}
	err = tx.Each(`SELECT spans FROM break_changes WHERE workspace = $1 AND entry > $2`, []any{tx.Workspace, p.Entry}, func(scan Scan) error {
		var text string
		err := scan(&text)
		for ends := range slices.Chunk(strings.Fields(text), 2) {
			spans = append(spans, Span{ends[0], ends[len(ends)-1]})
		}
		return err
	})
	return JoinSpans(spans), err
}

// JoinSpans puts spans in order, and makes one of those that overlap.
func JoinSpans(spans []Span) (joined []Span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return strings.Compare(a.First, b.First) }) {
		if last := len(joined) - 1; last >= 0 && s.First <= joined[last].Last {
			joined[last].Last = max(joined[last].Last, s.Last)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
