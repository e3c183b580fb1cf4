package breaks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/sieve"
)

// In a server, the package sieve offers the breaks that a filter may want, and the database those that have changed since.
// Both are merged in the page's order, and each is then read and tested as it would be in a scan.

// sifter is a query's use of the index.
type sifter struct {
	*sieve.Search
	lacks []books.Span
}

// isBehind reports whether the index lacks more than single breaks.
func (s *sifter) isBehind() bool {
	return slices.ContainsFunc(s.lacks, func(span books.Span) bool { return span.First != span.Last })
}

// sifter returns nil if no index can serve.
func (q *query) sifter() (*sifter, error) {
	if q.unusual || q.hasAsked {
		return q.index, nil
	}
	edition, lacks, err := sieve.Of(q.tx)
	if q.hasAsked = true; edition == nil {
		return nil, err
	}
	w := sieve.Want{Label: q.labelTest(), Most: books.SizeOf(q.MaxAmount), Search: q.Search, Fields: q.Fields, Key: q.key, ByAmount: q.byAmount}
	if q.MinAmount+q.MaxAmount != "" {
		w.Least = books.SizeOf(cmp.Or(q.MinAmount, "0"))
	}
	q.index = &sifter{edition.Search(w, lacks), lacks}
	return q.index, nil
}

// labelTest says of a label what the query's conditions say of its breaks.
func (q *query) labelTest() func(*sieve.Label) bool {
	type dates struct{ today, old string }
	chosen := map[int64]dates{}
	for _, s := range q.chosen {
		d := dates{today: q.today[s.ID]}
		if q.OlderThan != nil {
			d.old = books.AddDays(d.today, -*q.OlderThan)
		}
		chosen[s.ID] = d
	}
	is := func(want, have string) bool { return want == "" || want == have }
	return func(l *sieve.Label) bool {
		switch {
		case q.State != AnyState && q.State != l.State, q.Flagged && !l.Flagged, q.Held && !l.Held, q.Unassigned && l.Assignee != "",
			!is(q.Side, l.Side), !is(q.Reason, l.Reason), !is(q.Currency, l.Currency), !is(q.Assignee, l.Assignee),
			l.Date < q.From, q.Through != "" && l.Date > q.Through, (q.Pending || q.Overdue) && l.State != string(books.Opened):
			return false
		}
		d, isChosen := chosen[l.Series]
		return isChosen && (d.old == "" || l.Date < d.old) && (!q.Pending || l.Due > d.today) && (!q.Overdue || l.Due <= d.today)
	}
}

// tests is all of the filter's conditions, in a form for which no index is chosen.
func (q *query) tests() clause {
	all := sql(`AND workspace = ? AND series IN `+idsOf(q.chosen), q.tx.Workspace)
	if q.State != AnyState {
		all.and("state = ?", q.State)
	}
	return unweighed(all.then(on("id", q.ids), on("size", q.sizes), q.labels, q.others))
}

// spelled quotes one of the books' own IDs, since SQLite is slow to bind many values.
func spelled(id string) string { return "'" + strings.ReplaceAll(id, "'", "''") + "'" }

// lacking is the FROM and WHERE for the wanted breaks that the index lacks.
func (q *query) lacking(s *sifter) clause {
	rows := make([]string, len(s.lacks))
	for i, span := range s.lacks {
		rows[i] = "(" + spelled(span.First) + ", " + spelled(span.Last) + ")"
	}
	return sql(`FROM (VALUES ` + strings.Join(rows, ", ") + `) AS spans CROSS JOIN breaks WHERE id BETWEEN spans.column1 AND spans.column2`).then(q.tests())
}

// offers are the keys of one source, some at a time.
type offers struct {
	keys  []sieve.Key
	ended bool
}

func (q *query) sift(s *sifter, visit func(*books.Break) error) error {
	const mostRead, mostLacking = 1024, 4096
	var cursor *sieve.Key
	if q.after != nil {
		cursor = new(sieve.KeyOf(books.SizeOf(q.after.Amount), q.after.ID))
	}
	indexed, fresh, beyond := offers{}, offers{ended: len(s.lacks) == 0}, q.beyond("id", "size")
	for size := cmp.Or(q.enough, 64); ; size = min(2*size, mostRead) {
		var ids []string
		for len(ids) < size {
			if len(indexed.keys) == 0 && !indexed.ended {
				wanted := size
				if q.readsTexts() { // some will not have the text, and each call by amount goes through the whole index
					wanted *= 4
				}
				indexed.keys = s.Next(cursor, wanted)
				if indexed.ended = len(indexed.keys) < wanted; !indexed.ended {
					cursor = new(indexed.keys[wanted-1])
				}
			}
			if len(fresh.keys) == 0 && !fresh.ended {
				err := sql(`SELECT id, size`).then(q.lacking(s), unweighed(beyond), q.order("(id || '')", "(size || '')"), sql(`LIMIT ?`, mostLacking)).each(q.tx, func(scan books.Scan) error {
					var id, size string
					err := scan(&id, &size)
					fresh.keys, beyond = append(fresh.keys, sieve.KeyOf(size, id)), q.past("id", "size", id, size)
					return err
				})
				if fresh.ended = len(fresh.keys) < mostLacking; err != nil {
					return err
				}
			}
			next := &indexed
			if len(indexed.keys) == 0 || len(fresh.keys) > 0 && fresh.keys[0].Precedes(indexed.keys[0], q.byAmount) {
				next = &fresh
			}
			if len(next.keys) == 0 {
				break
			}
			ids, next.keys = append(ids, next.keys[0].ID), next.keys[1:]
		}
		if err := q.visitEach(ids, visit); err != nil || len(ids) < size {
			return err
		}
	}
}

// visitEach visits those of some breaks that meet the filter, in the order given.
func (q *query) visitEach(ids []string, visit func(*books.Break) error) error {
	if len(ids) == 0 {
		return nil
	}
	quoted, found := make([]string, len(ids)), map[string]*books.Break{}
	for i, id := range ids {
		quoted[i] = spelled(id)
	}
	err := sql(`SELECT `+books.BreakColumns+` FROM breaks WHERE id IN (`+strings.Join(quoted, ", ")+`)`).then(q.tests()).each(q.tx, func(scan books.Scan) error {
		b := new(books.Break)
		err := books.ScanBreak(scan, b)
		found[b.ID] = b
		return err
	})
	for i := 0; err == nil && i < len(ids); i++ {
		if b, has := found[ids[i]], false; b != nil {
			if has, err = q.hasTexts(b); has {
				err = visit(b)
			}
		}
	}
	return err
}

// count returns how many breaks meet the filter, or nil if that would take a scan.
func (q *query) count() (*int, error) {
	s, err := q.sifter()
	if s == nil || s.isBehind() || q.readsTexts() || len(q.chosen) == 0 {
		return nil, err
	}
	n := s.Count()
	if len(s.lacks) == 0 {
		return &n, nil
	}
	more, err := values[int](q.tx, sql(`SELECT count(*)`).then(q.lacking(s)))
	if err != nil {
		return nil, err
	}
	return new(n + more[0]), nil
}
