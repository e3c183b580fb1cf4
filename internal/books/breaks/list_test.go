package breaks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/sieve"
	"github.com/tieout/tieout/internal/column"
)

func oneOfThese[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// Some of these would confuse the labels of piles, a LIKE, or a search in JSON.
var (
	people  = []string{"", "", "li", "a@li", "li>"}
	memos   = []string{"Ärger", "ärger 100%", "a_b", `say "hi" <b>`, "门店", "1.50", "1.5"}
	amounts = []string{"", "0.00", "-0.5", "5", "5.00", "-5.001", "50", "99.9", "100"}
)

func randomBooks(t *testing.T, r *rand.Rand) books.Session {
	longAgo := func() time.Time { return time.Unix(0, 0) }
	s := bookstest.Open(t, bookstest.Where(t), books.Options{Create: true, Files: t.TempDir(), Now: longAgo})
	addRandomBreaks(t, s, r, 0, 300)
	return s
}

func addRandomBreaks(t *testing.T, s books.Session, r *rand.Rand, from, until int) {
	must(t, s.Write(t.Context(), "test", func(tx *books.Tx) error {
		shape := &kept.Shape{Side: "bank", Fields: []kept.Field{{Name: "memo", Type: column.Type{Kind: column.Text}}, {Name: "n", Type: column.DecimalType(2)}}}
		number, err := tx.AddShape(shape)
		must(t, err)
		for i := from; i < until; i++ {
			part := r.IntN(3)
			series, err := tx.Series("p", fmt.Sprint(part))
			series.ClosedThrough = shop.Date(4 + part) // so each has its own today
			must(t, cmp.Or(err, tx.Revise(series)))
			date := shop.Date(1 + r.IntN(5))
			memo := oneOfThese(r, memos...)
			if i%97 == 0 {
				memo = "rare: qz"
			}
			cells, _ := json.Marshal([]string{memo, oneOfThese(r, "1.50", "15.00")})
			must(t, tx.AddBreak(&books.Break{
				ID: kept.NamedID(series.ID, date, kept.FindingName(series.ID, fmt.Sprint(i))), Series: series.ID, Side: oneOfThese(r, "bank", "shop"), Date: date,
				State: oneOfThese(r, books.Opened, books.Opened, books.Opened, books.Cleared), Due: books.AddDays(date, r.IntN(4)),
				Reason: oneOfThese(r, "differs", "ambiguous"), Amount: oneOfThese(r, amounts...), Currency: oneOfThese(r, "EUR", "USD"),
				Assignee: oneOfThese(r, people...), Flag: oneOfThese(r, "", "", "look"), Shape: number, Cells: string(cells),
			}))
		}
		_, err = tx.Log("test", "", nil)
		return err
	}))
}

func size(amount *string) *big.Rat {
	n, _ := new(big.Rat).SetString(strings.TrimPrefix(*cmp.Or(amount, new("")), "-"))
	return cmp.Or(n, big.NewRat(-1, 1))
}

// randomFilter also returns the plain tests that say the same.
func randomFilter(r *rand.Rand) (f Filter, tests []func(*Item) bool) {
	add := func(set func(), test func(*Item) bool) {
		if r.IntN(6) == 0 {
			set()
			tests = append(tests, test)
		}
	}
	add(func() { f.Partition = "1" }, func(i *Item) bool { return i.Partition == "1" })
	add(func() { f.Side = "bank" }, func(i *Item) bool { return i.Side == "bank" })
	add(func() { f.Reason = "differs" }, func(i *Item) bool { return i.Reason == "differs" })
	add(func() { f.Currency = "usd" }, func(i *Item) bool { return i.Currency == "USD" })
	add(func() { f.Assignee = oneOfThese(r, people...); f.Unassigned = f.Assignee == "" }, func(i *Item) bool { return i.Assignee == f.Assignee })
	add(func() { f.From = shop.Date(2) }, func(i *Item) bool { return i.Date >= f.From })
	add(func() { f.Through = shop.Date(3) }, func(i *Item) bool { return i.Date <= f.Through })
	add(func() { f.OlderThan = new(r.IntN(4)) }, func(i *Item) bool { return i.Age > *f.OlderThan })
	add(func() { f.MinAmount = oneOfThese(r, "0", "5", "5.0005") }, func(i *Item) bool { return size(i.Amount).Cmp(size(&f.MinAmount)) >= 0 })
	add(func() { f.MaxAmount = oneOfThese(r, "5.001", "99.90") }, func(i *Item) bool { return i.Amount != nil && size(i.Amount).Cmp(size(&f.MaxAmount)) <= 0 })
	add(func() { f.Pending = r.IntN(2) == 0; f.Overdue = !f.Pending }, func(i *Item) bool { return i.State == books.Opened && i.Pending == f.Pending })
	switch r.IntN(8) {
	case 0:
		f.Search = oneOfThese(r, "äRGER", "0%", "_", `"HI" <`, "店", "Q", "qz")
		tests = append(tests, func(i *Item) bool {
			return strings.Contains(strings.ToLower(*i.Fields[0].Value), strings.ToLower(f.Search))
		})
	case 1:
		f.Fields = map[string]string{"memo": oneOfThese(r, memos...), "n": "1.5"}
		tests = append(tests, func(i *Item) bool { return *i.Fields[0].Value == f.Fields["memo"] && *i.Fields[1].Value == "1.50" })
	case 3:
		f.State = string(books.Cleared)
		if f.OlderThan == nil {
			return f, append(tests, func(i *Item) bool { return i.State == books.Cleared })
		}
		f.State = ""
	case 2:
		f.Flagged = true
		return f, append(tests, func(i *Item) bool { return i.Flag != "" })
	}
	return f, append(tests, func(i *Item) bool { return i.State == books.Opened })
}

func TestPagesAgreeWithAPlainFilter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	defer func(usual int64) { fewInRange = usual }(fewInRange)
	fewInRange = 120
	checkPages(t.Context(), t, randomBooks(t, r), r, 300, 150)
}

func TestPagesAreTheSameWithAnIndexThatIsBehind(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	s, index := randomBooks(t, r), new(sieve.Index)
	addRandomBreaks(t, s, r, 300, 1100) // so that there are several blocks
	check := func(count int) {
		t.Helper()
		ctx := index.Attach(t.Context(), s.Workspace)
		must(t, s.Read(ctx, "test", func(tx *books.Tx) error {
			edition, _, err := sieve.Of(tx)
			if edition == nil {
				t.Fatal("the index is not in use")
			}
			return err
		}))
		checkPages(ctx, t, s, r, count, 20)
	}
	must(t, index.CatchUp(t.Context(), s.Books))
	check(1100)
	_, err := Assign(t.Context(), s, Selection{Filter: Filter{Partition: "1", Currency: "USD", Date: shop.Date(2)}}, "a@li", "")
	must(t, err)
	addRandomBreaks(t, s, r, 1100, 1120)
	check(1120)
	_, err = Assign(t.Context(), s, Selection{Filter: Filter{Side: "bank"}}, "li", "")
	must(t, err)
	check(1120)
	must(t, index.CatchUp(t.Context(), s.Books))
	check(1120)
}

func checkPages(ctx context.Context, t *testing.T, s books.Session, r *rand.Rand, count, filters int) {
	t.Helper()
	each := func(ctx context.Context, l Listing) (items []*Item) {
		must(t, Each(ctx, s, l, func(i *Item) error {
			items = append(items, i)
			return nil
		}))
		return items
	}
	all, found := each(t.Context(), Listing{Filter: Filter{State: AnyState}}), 0
	for range filters {
		f, tests := randomFilter(r)
		want := slices.DeleteFunc(slices.Clone(all), func(i *Item) bool {
			return slices.ContainsFunc(tests, func(test func(*Item) bool) bool { return !test(i) })
		})
		l := Listing{Filter: f, Sort: oneOfThese(r, ByOldest, ByAmount)}
		slices.SortFunc(want, func(a, b *Item) int {
			if l.Sort == ByAmount {
				return cmp.Or(size(b.Amount).Cmp(size(a.Amount)), cmp.Compare(b.ID, a.ID))
			}
			return cmp.Compare(a.ID, b.ID)
		})
		streamed, paged := each(ctx, l), []*Item(nil)
		for l.Limit = 1 + len(want)/3; ; {
			page, err := List(ctx, s, l)
			if must(t, err); page.Count != nil && *page.Count != len(want) {
				t.Fatalf("%+v counts %d breaks, want %d", l, *page.Count, len(want))
			}
			if paged, l.After = append(paged, page.Breaks...), page.Next; page.Next == "" {
				break
			}
		}
		same := func(a, b *Item) bool { return a.ID == b.ID }
		if found += len(want); !slices.EqualFunc(streamed, want, same) || !slices.EqualFunc(paged, want, same) {
			t.Fatalf("%+v gives %d streamed and %d paged breaks, want %d in order", l, len(streamed), len(paged), len(want))
		}
	}
	if len(all) != count || found < count {
		t.Errorf("only %d breaks were listed, and %d found", len(all), found)
	}
}

func TestPilesAreReadFromTheirIndexes(t *testing.T) {
	if os.Getenv("TIEOUT_TEST_POSTGRES") != "" {
		t.Skip("PostgreSQL rightly scans a table this small")
	}
	s := randomBooks(t, rand.New(rand.NewPCG(1, 2)))
	must(t, Listing{}.read(t.Context(), s, func(q *query) error {
		for along, index := range map[string]string{"id": "breaks_open_by_age", "size": "breaks_open_by_size"} {
			var steps string
			must(t, sql("EXPLAIN QUERY PLAN").then(q.fromPiles(along, sql("1"), "")).each(q.tx, func(scan books.Scan) error {
				var step string
				err := scan(new(int), new(int), new(int), &step)
				steps += step + "\n"
				return err
			}))
			if !strings.Contains(steps, index+" (series=? AND <expr>>?)") || strings.Contains(steps, "TEMP B-TREE") {
				t.Errorf("the piles along %s are found so:\n%s", along, steps)
			}
		}
		return nil
	}))
}

func TestMistakenFilters(t *testing.T) {
	s := bookstest.New(t)
	shop.Run(t, s, 1)
	for reason, l := range map[string]Listing{
		`did you mean "shop"`:   {Filter: Filter{Plan: "shp"}},
		`did you mean "bank"`:   {Filter: Filter{Side: "bnak"}},
		`did you mean "amount"`: {Filter: Filter{Fields: map[string]string{"amont": "1"}}},
		"is not a state":        {Filter: Filter{State: "open' OR 1"}},
		"is not a date":         {Filter: Filter{Date: "2026-02-30"}},
		"no date is from":       {Filter: Filter{From: "2026-02-02", Through: "2026-02-01"}},
		"without their sign":    {Filter: Filter{MinAmount: "-5"}},
		"cannot bound":          {Filter: Filter{MaxAmount: "1,000"}},
		"no amount is from":     {Filter: Filter{MinAmount: "10", MaxAmount: "9.5"}},
		"pending and overdue":   {Filter: Filter{Pending: true, Overdue: true}},
		"is not an order":       {Sort: "newest"},
		"at most 1,000":         {Limit: 1001},
		"there is no break":     {After: "1999"},
	} {
		if _, err := List(t.Context(), s, l); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}
