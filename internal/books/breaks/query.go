package breaks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/column"
)

// query is a filter made ready for one transaction.
type query struct {
	*viewer
	Filter
	chosen   []*books.Series
	byAmount bool
	after    *books.Break
	key      string // that the breaks have, for the index
	enough   int    // how many the caller is likely to take
	unusual  bool   // its states are a condition that only the database knows
	hasAsked bool   // for the index
	index    *sifter
	// These conditions each start with AND. The first two name their column as @.
	ids, sizes, labels, others clause
}

// newQuery takes the condition for the states that the filter means if it names none.
// It has a viewer of its own, so that no operation is booked on the filter's AsOf.
func newQuery(tx *books.Tx, f Filter, usual string, args ...any) (q *query, err error) {
	v, err := newViewer(tx)
	if err != nil {
		return nil, err
	}
	v.asOf = f.AsOf
	if err := cmp.Or(f.check(), f.checkNames(v.tx, v.shapes)); err != nil {
		return nil, err
	}
	q = &query{viewer: v, Filter: f}
	q.chosen, err = v.tx.AllSeries(f.Plan, f.Partition)
	if q.chosen = slices.DeleteFunc(q.chosen, func(s *books.Series) bool { return s.Live && f.Nightly || !s.Live && f.Live }); len(q.chosen) == 0 {
		return q, err
	}
	for _, s := range q.chosen {
		v.series[s.ID] = s
	}
	if err := q.checkVeils(f.MinAmount+f.MaxAmount != ""); err != nil {
		return nil, err
	}
	switch {
	case f.State != "":
	case usual != isOpen:
		q.State, q.unusual = AnyState, true
		q.others.and(usual, args...)
	case f.Flagged:
		q.State = AnyState
	default:
		q.State = string(books.Opened)
	}
	q.addLabels()
	q.addRanges()
	q.addTexts()
	return q, q.addAges()
}

const (
	isOpen    = `state = 'open'`
	isHeldSQL = `(state = 'open' AND until = 0 AND place <> 0)`
)

func (q *query) addLabels() {
	for _, label := range [][2]string{{"side", q.Side}, {"reason", q.Reason}, {"currency", q.Currency}, {"assignee", q.Assignee}} {
		if label[1] != "" || label[0] == "assignee" && q.Unassigned {
			q.labels.and(label[0]+" = ?", label[1])
		}
	}
	if q.Flagged {
		q.others.and(`flag <> ''`)
	}
	if q.Held {
		q.others.and(isHeldSQL)
	}
}

// IDs start with their date, so a range of dates is one of IDs.
func firstID(date string) string { return strings.ReplaceAll(date, "-", "") }
func lastID(date string) string  { return firstID(date) + "-" + strings.Repeat("z", kept.IDLength) }

func (q *query) addRanges() {
	if q.From != "" {
		q.ids.and("@ >= ?", firstID(q.From))
	}
	if q.Through != "" {
		q.ids.and("@ <= ?", lastID(q.Through))
	}
	if q.MinAmount+q.MaxAmount != "" {
		q.sizes.and("@ >= ?", books.SizeOf(cmp.Or(q.MinAmount, "0")))
	}
	if q.MaxAmount != "" {
		q.sizes.and("@ <= ?", books.SizeOf(q.MaxAmount))
	}
}

// addAges adds what depends on each series' today.
func (q *query) addAges() error {
	if q.OlderThan == nil && !q.Pending && !q.Overdue {
		return nil
	}
	byToday := map[string][]*books.Series{}
	for _, s := range q.chosen {
		if err := q.meet(s.ID); err != nil {
			return err
		}
		byToday[q.today[s.ID]] = append(byToday[q.today[s.ID]], s)
	}
	todays := slices.Sorted(maps.Keys(byToday))
	daysAgo := func(days int) string {
		text := "CASE"
		for _, today := range todays {
			text += fmt.Sprintf(" WHEN series IN %s THEN '%s'", idsOf(byToday[today]), books.AddDays(today, -days))
		}
		return text + " END"
	}
	if q.OlderThan != nil {
		q.ids.and("@ < ?", firstID(books.AddDays(todays[len(todays)-1], -*q.OlderThan)))
		if len(todays) > 1 {
			q.others.and("date < " + daysAgo(*q.OlderThan))
		}
	}
	if q.Pending {
		earliest := "9999"
		for _, s := range q.chosen {
			from, err := q.tx.PendingFrom(s, q.today[s.ID])
			if earliest = min(earliest, from); err != nil {
				return err
			}
		}
		q.ids.and("@ >= ?", firstID(earliest))
		q.others.and(isOpen + " AND due > " + daysAgo(0))
	} else if q.Overdue {
		q.others.and(isOpen + " AND due <= " + daysAgo(0))
	}
	return nil
}

// addTexts lets the database pass over rows that cannot hold a text. The last word is with hasTexts.
func (q *query) addTexts() {
	within := func(columns, text string) {
		// JSON may have escaped it, and the databases differ on letter case beyond ASCII.
		unsure := func(r rune) bool {
			return r < ' ' || strings.ContainsRune("\"\\<>&\u2028\u2029", r) || r > unicode.MaxASCII && unicode.SimpleFold(r) != r
		}
		if parts := strings.FieldsFunc(text, unsure); len(parts) > 0 {
			longest := slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })
			q.others.and("lower("+columns+") LIKE ? ESCAPE '!'", "%"+likeEscaper.Replace(strings.ToLower(longest))+"%")
		}
	}
	within("cells || key || detail || lines", q.Search)
	for _, value := range q.Fields {
		within("cells", strings.Trim(value, "+-0."))
	}
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

func (q *query) readsTexts() bool { return q.Search != "" || len(q.Fields) > 0 }

func (q *query) hasTexts(b *books.Break) (bool, error) {
	if !q.readsTexts() {
		return true, nil
	}
	b, err := q.cover(b)
	if err != nil {
		return false, err
	}
	cells, err := kept.ParseCells(b.Cells, nil)
	shape := q.shapes[b.Shape]
	if err != nil || shape == nil || len(cells) != len(shape.Fields) {
		return false, fmt.Errorf("the stored fields of break %s are damaged", b.ID)
	}
	for name, want := range q.Fields {
		if slot := shape.Slot(name); slot < 0 || !sameValue(cells[slot], want, shape.Fields[slot].Type) {
			return false, nil
		}
	}
	sought := strings.ToLower(q.Search)
	return slices.ContainsFunc(append(cells, b.Key, b.Detail, b.Lines), func(text string) bool { return strings.Contains(strings.ToLower(text), sought) }), nil
}

func sameValue(cell, want string, t column.Type) bool {
	if cell == want || !t.IsNumber() {
		return cell == want
	}
	a, errA := column.ParseNumber(cell, int(t.Scale))
	b, errB := column.ParseNumber(want, int(t.Scale))
	return errA == nil && errB == nil && a == b
}

// on gives a range its column.
func on(column string, c clause) clause {
	return clause{strings.ReplaceAll(c.text, "@", column), c.args}
}

// beyond is the condition for coming after the cursor.
func (q *query) beyond(id, size string) clause {
	if q.after == nil {
		return clause{}
	}
	return q.past(id, size, q.after.ID, books.SizeOf(q.after.Amount))
}

func (q *query) past(idColumn, sizeColumn, id, size string) clause {
	if q.byAmount {
		return sql(fmt.Sprintf("AND (%s, %s) < (?, ?)", sizeColumn, idColumn), size, id)
	}
	return sql("AND "+idColumn+" > ?", id)
}

func (q *query) order(id, size string) clause {
	if q.byAmount {
		return sql(fmt.Sprintf("ORDER BY %s DESC, %s DESC", size, id))
	}
	return sql("ORDER BY " + id)
}

var errEnough = errors.New("enough")

// scan visits the breaks in order, until a visit returns errEnough. A break lasts until the next.
func (q *query) scan(visit func(*books.Break) error) error {
	if len(q.chosen) == 0 {
		return nil
	}
	s, err := q.sifter()
	if s != nil {
		err = q.sift(s, visit)
	} else if err == nil {
		err = q.scanTable(visit)
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (q *query) scanTable(visit func(*books.Break) error) error {
	series := "series"
	if q.Flagged || q.State != string(books.Opened) && len(q.chosen) > 1 && q.key == "" {
		series = "series + 0" // the index of flags, or that of IDs, does better than one by series
	}
	where := sql(`SELECT `+books.BreakColumns+` FROM breaks WHERE workspace = ? AND `+series+` IN `+idsOf(q.chosen), q.tx.Workspace)
	if q.State != AnyState {
		where.and("state = '" + q.State + "'") // one of states; as a value, it would rule out the partial indexes
	}
	if q.key != "" && q.State != string(books.Opened) {
		where.and("state <> 'open'") // as the index of ended breaks is spelled
	}
	var b books.Break
	return where.then(on("id", q.ids), on("size", q.sizes), q.labels, q.others, q.beyond("id", "size"), q.order("id", "size")).each(q.tx, func(scan books.Scan) error {
		if err := books.ScanBreak(scan, &b); err != nil {
			return err
		}
		if has, err := q.hasTexts(&b); !has {
			return err
		}
		return visit(&b)
	})
}
