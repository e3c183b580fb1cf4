package breaks

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// A page of open breaks comes from two indexes, whatever the filter. Both gather a series' breaks into
// piles with one label: the same side, reason, currency and assignee. One keeps each pile in order of
// age, and the other of amount. Piles are few, so a query hops from each to the next, notes the first
// break of those that the filter wants, and merges only the piles that can reach the page.

const label = books.OpenLabel

// fewInRange is the most breaks that are sorted rather than sought in the page's order.
var fewInRange int64 = 25_000

type pile struct {
	series int64
	label  string
	first  string // a sort key
}

// fromPiles selects from the piles that may hold what the filter wants, as pile_series and pile_label.
// It hops along the index whose piles are ordered by a column, since the next step will read the same pages.
func (q *query) fromPiles(along string, columns clause, join string) clause {
	first := ` ORDER BY 1, ` + along + ` LIMIT 1)`
	next := `(SELECT ` + label + ` FROM breaks WHERE ` + isOpen + ` AND series = `
	c := sql(`WITH RECURSIVE piles (pile_series, pile_label) AS (
		SELECT s.id, `+next+`s.id`+first+` FROM series s WHERE s.id IN `+idsOf(q.chosen)+`
		UNION ALL
		SELECT pile_series, `+next+`pile_series AND `+label+` > pile_label`+first+` FROM piles WHERE pile_label IS NOT NULL)
		SELECT`).then(columns, sql(`FROM piles `+join+` WHERE pile_label IS NOT NULL`))
	for _, part := range []string{"<" + q.Side + "|", "|" + q.Reason + "/", "/" + q.Currency + "@", "@" + q.Assignee + ">"} {
		if len(part) > len("<|") || part == "@>" && q.Unassigned {
			c.and(`replace(pile_label, ?, '') <> pile_label`, part)
		}
	}
	return c
}

const inPile = isOpen + ` AND series = pile_series AND ` + label + ` = pile_label`

// lead returns the column of the index that is to serve, or "" if no break is in range. That is the
// page's order, unless a range on the other column leaves few breaks.
func (q *query) lead() (string, error) {
	ordered, other, inRange := "id", "size", q.sizes
	if q.byAmount {
		ordered, other, inRange = "size", "id", q.ids
	}
	if inRange.text == "" {
		return ordered, nil
	}
	counts, err := values[int64](q.tx, sql(`SELECT count(*) FROM (`).
		then(q.fromPiles(other, sql("1"), "CROSS JOIN breaks"), sql("AND "+inPile), on(other, inRange), sql(`LIMIT ?) AS some_breaks`, fewInRange)))
	switch {
	case err != nil || counts[0] == 0:
		return "", err
	case counts[0] < fewInRange:
		return other, nil
	}
	return ordered, nil
}

// unweighed hides conditions from the planner. PostgreSQL would take them to leave few breaks, and sort a whole pile.
func unweighed(conditions clause) clause {
	return sql("AND CASE WHEN 1 = 1").then(conditions, sql("THEN 1 ELSE 0 END <> 0"))
}

// firstKeys returns the sort keys of the first n breaks, each of which ends with the ID.
func (q *query) firstKeys(n int) (keys []string, err error) {
	lead, err := q.lead()
	if lead == "" {
		return nil, err
	}
	ranges := on("id", q.ids).then(unweighed(on("size", q.sizes).then(q.others)))
	if lead == "size" {
		ranges = on("size", q.sizes).then(unweighed(on("id", q.ids).then(q.others)))
	}
	id, size := "id", "size"
	if q.byAmount != (lead == "size") {
		id, size = "(id || '')", "(size || '')" // or the index of that order would take the lead
	}
	key, compare := "id", strings.Compare
	if q.byAmount {
		key, compare = "size || ' ' || id", func(a, b string) int { return strings.Compare(b, a) }
	}
	// SQLite seeks by the first of two bounds, so the cursor leads.
	wanted, order := q.beyond(id, size).then(ranges), q.order(id, size)

	var piles []pile
	first := sql(`pile_series, pile_label, coalesce((SELECT `+key+` FROM breaks WHERE `+inPile).then(wanted, order, sql(`LIMIT 1), '')`))
	err = q.fromPiles(lead, first, "").each(q.tx, func(scan books.Scan) error {
		var p pile
		err := scan(&p.series, &p.label, &p.first)
		if p.first != "" {
			piles = append(piles, p)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(piles, func(a, b pile) int { return compare(a.first, b.first) })
	for _, p := range piles {
		ahead, _ := slices.BinarySearchFunc(keys, p.first, compare)
		if ahead == n {
			break
		}
		more, err := values[string](q.tx, sql(`SELECT `+key+` FROM breaks WHERE `+isOpen+` AND series = ? AND `+label+` = ?`, p.series, p.label).
			then(wanted, unweighed(q.labels), order, sql(`LIMIT ?`, n-ahead)))
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
		slices.SortFunc(keys, compare)
		keys = keys[:min(n, len(keys))]
	}
	return keys, nil
}

// first returns the first n breaks.
func (q *query) first(n int) (list []*books.Break, err error) {
	s, err := q.sifter()
	if err != nil {
		return nil, err
	}
	if q.enough = n; s != nil && !s.isBehind() || q.State != string(books.Opened) || q.Flagged || q.readsTexts() || q.key != "" || len(q.chosen) == 0 {
		err = q.scan(func(b *books.Break) error {
			if list = append(list, new(*b)); len(list) == n {
				return errEnough
			}
			return nil
		})
		return list, err
	}
	keys, err := q.firstKeys(n)
	if len(keys) == 0 {
		return nil, err
	}
	ids := make([]any, len(keys))
	for i, key := range keys {
		ids[i] = key[strings.IndexByte(key, ' ')+1:]
	}
	return load(q.tx, sql("id").then(oneOf(ids), q.order("id", "size")))
}
