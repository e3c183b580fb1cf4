//go:build integration

package serving

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const pageSize = 50

// filter is a query of breaks, and the same in terms of the truth.
type filter struct {
	kind, query string
	picks       func(*row) bool
}

// filters have common, rare and absent values. Unless one names a state, it is of open breaks.
func (y *year) filters() (all []filter) {
	add := func(kind string, picks func(*row) bool, query ...string) {
		values := url.Values{}
		for pair := range slices.Chunk(query, 2) {
			values.Add(pair[0], pair[1])
		}
		state := cmp.Or(values.Get("state"), "open")
		all = append(all, filter{"breaks: " + kind, values.Encode(), func(r *row) bool { return (r.state == state || state == "all") && picks(r) }})
	}
	by := func(name string, of func(*row) string, values ...string) {
		for _, value := range values {
			add(name, func(r *row) bool { return of(r) == value }, name, value)
		}
	}
	every, none := func(*row) bool { return true }, func(*row) bool { return false }
	add("no filter", every)
	by("plan", func(r *row) string { return r.plan }, "cards", "refunds")
	by("partition", func(r *row) string { return r.partition }, "region-7", "main")
	by("side", func(r *row) string { return sides[r.side] }, sides[:]...)
	by("reason", func(r *row) string { return r.reason }, "no_counterpart", "differs", "ambiguous")
	by("currency", func(r *row) string { return r.currency }, "EUR", rareCurrency, "JPY")
	by("assignee", func(r *row) string { return r.assignedTo }, "operator", "approver", "viewer")
	add("assignee", func(r *row) bool { return r.assignedTo == "" }, "unassigned", "true")
	for _, state := range []string{"all", "cleared", "written_off", "matched"} {
		add("state", every, "state", state)
	}
	for _, age := range []int{0, 1, y.days + 9} {
		add("dates", func(r *row) bool { return r.age == age }, "date", dateAt(age))
		add("age and grace", func(r *row) bool { return r.age > age }, "older_than", strconv.Itoa(age))
	}
	add("dates", func(r *row) bool { return r.age >= 2 && r.age <= y.days/2 }, "from", dateAt(y.days/2), "through", dateAt(2))
	add("age and grace", func(r *row) bool { return r.age < grace }, "pending", "true")
	add("age and grace", func(r *row) bool { return r.age >= grace }, "overdue", "true")
	for _, span := range [][2]int{{10_000, 500_000}, {123_400, 123_500}, {9e8, 1e9}} {
		add("amounts", func(r *row) bool { return r.cents >= span[0] && r.cents <= span[1] }, "min_amount", money(span[0]), "max_amount", money(span[1]))
	}
	for _, flag := range []string{"flagged", "held", "live"} {
		add("flagged, held, live", none, flag, "true")
	}
	for _, merchant := range []string{y.merchants[0], y.merchants[400], rareMerchant, "Nobody at all"} {
		is := func(r *row) bool { return r.merchant == merchant }
		add("field", is, "field", "merchant="+merchant)
		add("search", is, "search", strings.ToLower(merchant))
		add("several filters", func(r *row) bool {
			return is(r) && r.side == 1 && r.currency == "USD" && r.age >= grace && r.cents >= 100_000
		},
			"search", merchant, "side", "bank", "currency", "USD", "overdue", "true", "min_amount", "1000")
	}
	for range 3 {
		one := &y.rows[y.IntN(y.settled)]
		add("field", func(r *row) bool { return r.ref == one.ref }, "field", "ref="+one.key())
		add("search", func(r *row) bool { return r.ref == one.ref }, "search", one.key())
	}
	return all
}

// order is a sort of breaks. Those that tie may come in any order.
type order struct {
	name string
	rank func(*row) int
}

var orders = []order{{"oldest", func(r *row) int { return -r.age }}, {"amount", func(r *row) int { return -r.cents }}}

// expected is a page: the ranks of its breaks, and how many there are on all pages.
type expected struct {
	ranks []int
	count int
}

// expect goes through some of the truth for the page that starts at an offset.
func expect(rows []row, f filter, by order, offset int) (e expected) {
	most, worst := offset+pageSize, int(^uint(0)>>1)
	trim := func() {
		if slices.Sort(e.ranks); len(e.ranks) >= most {
			e.ranks, worst = e.ranks[:most], e.ranks[most-1]
		}
	}
	for i := range rows {
		if !f.picks(&rows[i]) {
			continue
		}
		if e.count++; by.rank(&rows[i]) < worst {
			if e.ranks = append(e.ranks, by.rank(&rows[i])); len(e.ranks) > 4*most {
				trim()
			}
		}
	}
	trim()
	e.ranks = e.ranks[min(offset, len(e.ranks)):]
	return e
}

// find returns the row of a side whose key is in a text.
func (y *year) find(side, key string) (*row, error) {
	_, digits, _ := strings.Cut(key, "REF")
	ref, err := strconv.Atoi(digits[:min(len(digits), 8)])
	for i := ref; err == nil && i < min(ref+2, len(y.rows)); i++ {
		if r := &y.rows[i]; r.ref == ref && sides[r.side] == side {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%s has no break %q", side, key)
}

// listed returns the breaks of an answer in JSON, which must have the truth's values.
func (y *year) listed(a *answer) (rows []*row, count *int, err error) {
	var page breakPage
	if err := a.into(&page); err != nil {
		return nil, nil, err
	}
	for _, b := range page.Breaks {
		r, err := y.find(b.Side, b.Key)
		if err != nil {
			return nil, nil, err
		}
		if b.Plan != r.plan || b.Partition != r.partition || b.Date != dateAt(r.age) || b.Amount != money(r.cents) || b.Currency != r.currency || b.State != r.state {
			return nil, nil, fmt.Errorf("%+v should be %+v", b, *r)
		}
		rows = append(rows, r)
	}
	return rows, page.Count, nil
}

// tabled returns those of a page. It does not parse the HTML, which would take the processor from the server.
func (y *year) tabled(a *answer) (rows []*row, _ *int, err error) {
	for _, line := range bytes.Split(a.body, []byte(`<tr id="break-`))[1:] {
		_, name, _ := bytes.Cut(line, []byte(`data-name="`))
		side, key, _ := strings.Cut(string(name[:min(len(name), 80)]), " ")
		r, err := y.find(side, key)
		if err != nil {
			return nil, nil, err
		}
		rows = append(rows, r)
	}
	return rows, nil, a.ok()
}

// listing asks for a page of breaks, through the API and in the console.
func (y *year) listing(f filter, by order, offset int, after string) []question {
	query := f.query + "&sort=" + by.name + "&after=" + after
	before, afterLarge := expect(y.rows[:y.settled], f, by, offset), expect(y.rows, f, by, offset)
	judge := func(read func(*answer) ([]*row, *int, error)) judgement {
		return func(a *answer, large bool) error {
			rows, count, err := read(a)
			var ranks []int
			for i, r := range rows {
				if ranks = append(ranks, by.rank(r)); !f.picks(r) || slices.Contains(rows[:i], r) {
					return fmt.Errorf("%+v does not belong, or is there twice", *r)
				}
			}
			is := func(e expected) bool { return slices.Equal(ranks, e.ranks) && (count == nil || *count == e.count) }
			// The large run's breaks may come before a cursor, which then is at another offset.
			moved := large && offset > 0 && len(ranks) == len(before.ranks) && slices.IsSorted(ranks)
			if err == nil && !is(before) && (!large || !is(afterLarge)) && !moved {
				err = fmt.Errorf("the page has the ranks %v of %d, and should have %v of %d", ranks, *cmp.Or(count, new(-1)), before.ranks, before.count)
			}
			return err
		}
	}
	return []question{{f.kind, "/breaks?" + query, judge(y.listed)}, {f.kind, "/w/default/breaks?" + query, judge(y.tabled)}}
}

// breakQuestions are every filter in both orders, later pages, and single breaks.
func (o *office) breakQuestions(y *year) (all []question, err error) {
	filters := y.filters()
	for _, by := range orders {
		for _, f := range filters {
			all = append(all, y.listing(f, by, 0, "")...)
		}
		later, after := filter{"breaks: later pages", "", filters[0].picks}, ""
		for offset := 1000; offset <= min(10_000, y.settled/2); offset += 1000 {
			page, err := o.breaks("limit=1000&sort=" + by.name + "&after=" + after)
			if after = page.Next; err != nil {
				return nil, err
			}
			all = append(all, y.listing(later, by, offset, after)...)
			b := page.Breaks[y.IntN(len(page.Breaks))]
			r, err := y.find(b.Side, b.Key)
			if err != nil {
				return nil, err
			}
			all = append(all,
				question{"a break", "/breaks/" + b.ID, says(r.key(), r.merchant, money(r.cents))},
				question{"a break", "/w/default/breaks/" + b.ID + "/panel", says(r.key(), r.merchant)})
		}
	}
	return all, nil
}
