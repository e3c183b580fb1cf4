package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/upkeep"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const (
	ordersPlan = `name: orders
sides:
  shop: {from: left.csv, fields: {order: text, due: decimal(2)}, amount: due}
  provider: {from: right.csv, fields: {txn: integer, order: text, paid: decimal(2)}, amount: paid}
match:
  - {name: cancelled, offset: shop, where: plus.order = minus.order}
  - {name: order, where: [shop.order = provider.order, due = paid]}
breaks: [{assign: desk}]
`
	payoutsPlan = `name: payouts
sides:
  sales:
    from: left.csv
    fields: {id: text, payout: text, net: decimal(2)}
    amount: net
    continues: {plan: orders, side: provider, on: {id: txn}, days: 5}
  bank: {from: right.csv, fields: {ref: text, paid: decimal(2)}, amount: paid}
match:
  - {name: payout, shape: many-to-one, where: [sales.payout = bank.ref, sum(sales.net) = bank.paid]}
`
)

type fixture struct {
	*testing.T
	books.Session
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	return fixture{t, bookstest.New(t)}
}

// run records a day of March. A space ends each line of its two files.
func (f fixture) run(text, partition string, day int, left, right string) {
	f.Helper()
	dir := f.TempDir()
	for name, content := range map[string]string{"left.csv": left, "right.csv": right} {
		bookstest.Must(f, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(content, " ", "\n")), 0o600))
	}
	p, err := plan.Parse(filepath.Join(dir, "plan.yaml"), []byte(text), plan.Args{Date: fmt.Sprintf("2026-03-%02d", day), Partition: partition})
	bookstest.Must(f, err)
	_, err = daily.Record(f.Context(), f.Session, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	bookstest.Must(f, err)
}

func (f fixture) orders(day int, shop, provider string) {
	f.Helper()
	f.run(ordersPlan, "", day, "order,due "+shop, "txn,order,paid "+provider)
}

func (f fixture) payouts(day int, sales, bank string) {
	f.Helper()
	f.run(payoutsPlan, "", day, "id,payout,net "+sales, "ref,paid "+bank)
}

// expect compares a trace with its outline: each step's plan, side and rows, what they were matched with, and its stops.
func (f fixture) expect(q Query, want string) *Trace {
	f.Helper()
	trace, err := Follow(f.Context(), f.Session, q)
	bookstest.Must(f, err)
	var trails []string
	for _, trail := range trace.Trails {
		var steps []string
		for _, s := range trail.Steps {
			text := fmt.Sprintf("%s.%s %d", s.Plan, s.Side, s.Rows)
			if g := s.Counterparts; g != nil {
				text += fmt.Sprintf(" = %s %d %s", g.Side, g.Count, g.Totals[""])
			}
			for _, stop := range s.Stops {
				text += fmt.Sprintf(" !%s %d", stop.Reason, stop.Rows)
			}
			steps = append(steps, text)
		}
		trails = append(trails, strings.Join(steps, " > "))
	}
	if got := strings.Join(trails, " | "); got != want || trace.Complete != (want != "" && !strings.Contains(want, "!")) {
		f.Errorf("%s gives %q, complete %v\nwant %q", q.Value, got, trace.Complete, want)
	}
	return trace
}

func TestAnOrderAsItsChainGrows(t *testing.T) {
	f := newFixture(t)
	a := Query{Value: "a"}
	f.payouts(1, "", "")
	f.orders(2, "A,10 B,20 C,5 C,-5", "2,B,20")
	f.orders(3, "", "")
	if b := f.expect(a, "orders.shop 1 !open 1").Trails[0].Steps[0].Breaks[0]; b.Age != 1 || b.Assignee != "desk" || b.Lines != "2" {
		t.Errorf("the break is %+v", b)
	}
	f.orders(4, "", "1,A,10")
	f.expect(a, "orders.shop 1 = provider 1 10.00 !not_yet 1")
	f.payouts(5, "1,P,9 2,P,19 9,P,-1", "")
	f.expect(a, "orders.shop 1 = provider 1 10.00 > payouts.sales 1 !open 1")
	f.payouts(6, "", "P,27")
	m := f.expect(a, "orders.shop 1 = provider 1 10.00 > payouts.sales 1 = bank 1 27.00").Trails[0].Steps[1].Matches[0]
	if own := m.Sides[0]; m.On != "2026-03-06" || m.Pass != "payout" || own.Count != 3 || len(own.Rows) != 1 || own.Rows[0].Fields["id"] != "1" {
		t.Errorf("the match is %+v, with %+v", m, own)
	}
	const back = "payouts.bank 1 = sales 3 27.00 !not_yet 1 > orders.provider 2 = shop 2 30.00"
	f.expect(Query{Value: "P"}, back)
	f.orders(5, "", "")
	f.expect(Query{Value: m.Sides[1].Rows[0].ID}, strings.Replace(back, "not_yet", "not_found", 1))
	f.expect(Query{Value: "2", Field: "txn"}, "orders.provider 1 = shop 1 20.00 > payouts.sales 1 = bank 1 27.00")
	f.expect(Query{Value: "C"}, "orders.shop 2")
	f.expect(Query{Value: "20.0", Side: "shop"}, "orders.shop 1 = provider 1 20.00 > payouts.sales 1 = bank 1 27.00")
	f.expect(Query{Value: "B", From: "2026-03-03"}, "")
	f.expect(Query{Value: "Z"}, "")
}

func TestKeysThatComeRoundAgain(t *testing.T) {
	f := newFixture(t)
	f.run(ordersPlan, "east", 1, "order,due A,10", "txn,order,paid 1,A,10")
	f.run(ordersPlan, "west", 1, "order,due B,20", "txn,order,paid 1,B,20")
	f.run(ordersPlan, "west", 2, "order,due C,30 D,40", "txn,order,paid 1,C,30 7,D,40")
	f.run(payoutsPlan, "east", 1, "id,payout,net 1,P,10", "ref,paid P,10")
	f.run(payoutsPlan, "west", 1, "id,payout,net 1,Q,20", "ref,paid Q,20")
	f.run(payoutsPlan, "west", 2, "id,payout,net 1,R,30", "ref,paid R,30")
	f.run(payoutsPlan, "west", 8, "id,payout,net 7,S,40", "ref,paid S,40")
	for order, paid := range map[string]string{"A": "10.00", "B": "20.00", "C": "30.00"} {
		f.expect(Query{Value: order}, fmt.Sprintf("orders.shop 1 = provider 1 %s > payouts.sales 1 = bank 1 %[1]s", paid))
	}
	f.expect(Query{Value: "D"}, "orders.shop 1 = provider 1 40.00 !not_found 1") // it is past the link's days
}

func TestDecisionsAndCorrections(t *testing.T) {
	f := newFixture(t)
	f.orders(1, "A,10 B,20 C,30", "1,A?,10")
	f.payouts(1, "1,P,10", "P,10")
	only := func(search string) breaks.Selection {
		return breaks.Selection{Filter: breaks.Filter{Search: search}}
	}
	_, err := breaks.Match(t.Context(), f.Session, only("10.00"), "a slip")
	bookstest.Must(t, err)
	_, err = breaks.WriteOff(t.Context(), f.Session, only("20.00"), "unpaid")
	bookstest.Must(t, err)
	_, err = breaks.Approve(t.Context(), bookstest.As(f.Session, "bob"), breaks.Selection{IDs: []string{"1", "2"}}, "")
	bookstest.Must(t, err)
	m := f.expect(Query{Value: "A"}, "orders.shop 1 = provider 1 10.00 > payouts.sales 1 = bank 1 10.00").Trails[0].Steps[0].Matches[0]
	if m.Decision == nil || *m.Decision != (Decision{1, "ann", "bob", "a slip"}) {
		t.Errorf("the decision is %+v", m.Decision)
	}
	f.expect(Query{Value: "B"}, "orders.shop 1 !written_off 1")
	f.orders(1, "A,10 B,20", "1,A?,10")
	f.expect(Query{Value: "C"}, "orders.shop 1 !withdrawn 1")
	f.orders(1, "A,10 B,20 C,31", "1,A?,10")
	f.expect(Query{Value: "C"}, "orders.shop 1 !open 1")
}

func TestInferredLinks(t *testing.T) {
	f := newFixture(t)
	const undeclared = `name: payouts
sides:
  sales: {from: left.csv, fields: {txn: integer, payout: text, paid: decimal(2)}, amount: paid, clean: [drop when payout = 'none']}
  bank: {from: right.csv, fields: {ref: text, sum: decimal(2)}, amount: '"sum"'}
match: [{shape: many-to-one, where: sales.payout = bank.ref}]
`
	const provider = "txn,order,paid,payout 1,A,10,P 2,B,20,P 3,C,5,none"
	f.run(ordersPlan, "", 1, "order,due A,10 B,20 C,5", provider)
	f.run(undeclared, "", 1, provider, "ref,sum P,30")
	via := f.expect(Query{Value: "A"}, "orders.shop 1 = provider 1 10.00 > payouts.sales 1 = bank 1 30.00").Trails[0].Steps[1].Via
	if fmt.Sprint(*via) != "{1 [txn paid] both sides read the same file}" {
		t.Errorf("the link is %v", via)
	}
	f.expect(Query{Value: "P"}, "payouts.bank 1 = sales 2 30.00 > orders.provider 2 = shop 2 30.00")
	var text strings.Builder
	err := f.expect(Query{Value: "C"}, "orders.shop 1 = provider 1 5.00").WriteText(&text)
	if err != nil || !strings.Contains(text.String(), "Note: 1 row") || strings.Contains(text.String(), "Complete") {
		t.Errorf("it says %s (%v)", &text, err)
	}
	f.orders(2, "D,1", "4,D,1")
	f.expect(Query{Value: "D"}, "orders.shop 1 = provider 1 1.00 !not_yet 1")
}

func TestLongListsAndWrongLinks(t *testing.T) {
	f := newFixture(t)
	var sales string
	for i := range 25 {
		sales += fmt.Sprintf("%d,P,1 ", i)
	}
	f.payouts(1, sales, "P,25")
	for all, want := range map[bool]int{false: mostListed, true: 25} {
		trace := f.expect(Query{Value: "P", All: all}, "payouts.bank 1 = sales 25 25.00 !not_found 25")
		if got := len(trace.Trails[0].Steps[0].Matches[0].Sides[1].Rows); got != want || !strings.Contains(fmt.Sprint(trace.Notes), "no run of") {
			t.Errorf("it lists %d rows, and notes %q", got, trace.Notes)
		}
	}
	for _, q := range []Query{{}, {Value: "P", Side: "bnak"}, {Value: "P", Field: "reff"}, {Value: "P", Plan: "x"}, {Value: "P", From: "March"}} {
		if _, err := Follow(t.Context(), f.Session, q); err == nil {
			t.Errorf("%+v is not refused", q)
		}
	}
}

func TestPastRetention(t *testing.T) {
	f := newFixture(t)
	_, err := upkeep.Init(t.Context(), f.Session, new(upkeep.Retention(10)))
	bookstest.Must(t, err)
	f.orders(1, "A,10 B,20", "1,A,10")
	f.orders(2, "", "2,B,20")
	f.payouts(5, "1,P,10", "P,10")
	f.orders(20, "", "")
	_, err = upkeep.Prune(t.Context(), f.Session)
	bookstest.Must(t, err)
	if notes := f.expect(Query{Value: "A"}, "").Notes; !strings.Contains(fmt.Sprint(notes), "2026-03-01 to 2026-03-02 are past retention") {
		t.Errorf("the notes are %q", notes)
	}
	f.expect(Query{Value: "B"}, "orders.shop 1 !past_retention 1")
	f.expect(Query{Value: "P"}, "payouts.bank 1 = sales 1 10.00 !past_retention 1")
}
