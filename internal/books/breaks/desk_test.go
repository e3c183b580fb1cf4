package breaks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

var must = bookstest.Must

const planText = `name: p
grace: 1
sides:
  shop: {from: shop.csv, fields: {ref: text, amt: decimal(2), code: text}, amount: amt, currency: code}
  bank: {from: bank.csv, fields: {ref: text, amt: decimal(3), code: text}, amount: amt, currency: code}
match: [{name: exact, where: [shop.ref = bank.ref, shop.amt = bank.amt]}]
`

// desk is books that must pass their audit when the test ends. Rows are written as "a,1 b,2,USD".
type desk struct {
	*testing.T
	books.Session
	plan, partition string
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{T: t, Session: bookstest.New(t), plan: planText}
	t.Cleanup(func() {
		verdict, err := audit.Verify(context.Background(), d.Session, audit.Options{})
		if must(t, err); !verdict.Verified {
			t.Errorf("the audit fails: %+v", verdict)
		}
	})
	return d
}

func (d *desk) run(day int, shopRows, bankRows string) {
	d.Helper()
	dir, files := d.TempDir(), map[string]string{"plan.yaml": d.plan}
	for name, rows := range map[string]string{"shop.csv": shopRows, "bank.csv": bankRows} {
		files[name] = "ref,amt,code\n"
		for row := range strings.FieldsSeq(rows) {
			files[name] += row + strings.Repeat(",EUR", 2-strings.Count(row, ",")) + "\n"
		}
	}
	for name, text := range files {
		must(d, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: shop.Date(day), Partition: d.partition})
	must(d, err)
	_, err = daily.Record(d.Context(), d.Session, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	must(d, err)
}

func (d *desk) list(f Filter) (items []*Item) {
	d.Helper()
	must(d, Each(d.Context(), d.Session, Listing{Filter: f}, func(i *Item) error {
		items = append(items, i)
		return nil
	}))
	return items
}

func nameOf(i *Item) string { return i.Side + ":" + *i.Fields[0].Value }

// pick selects breaks by names such as shop:a.
func (d *desk) pick(names ...string) (sel Selection) {
	d.Helper()
	all := d.list(Filter{State: AnyState})
	for _, name := range names {
		at := slices.IndexFunc(all, func(i *Item) bool { return nameOf(i) == name })
		if at < 0 {
			d.Fatalf("there is no break %s", name)
		}
		sel.IDs = append(sel.IDs, all[at].ID)
	}
	return sel
}

func ids(ids ...string) Selection { return Selection{IDs: ids} }

func (d *desk) expect(want ...string) {
	d.Helper()
	var got []string
	for _, i := range d.list(Filter{State: AnyState}) {
		got = append(got, nameOf(i)+" "+strings.ReplaceAll(i.status(), "2026-11-", ""))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		d.Fatalf("the breaks are %q, want %q", got, want)
	}
}

func (d *desk) expectRequests(want ...string) {
	d.Helper()
	page, err := Requests(d.Context(), d.Session, RequestListing{State: AnyState})
	must(d, err)
	var got []string
	for _, r := range page.Requests {
		got = append(got, r.State)
	}
	if !slices.Equal(got, want) {
		d.Fatalf("the requests are %q, want %q", got, want)
	}
}

type operation func(context.Context, books.Session, Selection, string) (*Outcome, error)

func assignTo(name string) operation {
	return func(ctx context.Context, s books.Session, sel Selection, note string) (*Outcome, error) {
		return Assign(ctx, s, sel, name, note)
	}
}

// state changes with anything that an operation may write.
func (d *desk) state() (state string) {
	d.Helper()
	must(d, d.Read(d.Context(), "test", func(tx *books.Tx) error {
		for _, query := range []string{"count(*) FROM log", "sum(version) FROM breaks", "sum(revision) FROM series", "sum(length(state)) FROM decisions"} {
			n, err := values[*int64](tx, sql("SELECT "+query))
			if must(d, err); n[0] != nil {
				state += fmt.Sprintln(query, *n[0])
			}
		}
		return nil
	}))
	return state
}

// do checks that an operation changes nothing as a dry run, something when done, and nothing when done again.
func (d *desk) do(actor string, op operation, sel Selection, note string) *Outcome {
	d.Helper()
	var outcomes [3]*Outcome
	for i := range outcomes {
		before, err := d.state(), error(nil)
		sel.DryRun = i == 0
		outcomes[i], err = op(d.Context(), bookstest.As(d.Session, actor), sel, note)
		if must(d, err); (d.state() != before) != (i == 1) {
			d.Fatalf("%s, try %d: the books went from\n%sto\n%s", outcomes[i].Action, i, before, d.state())
		}
	}
	if len(outcomes[0].Breaks) != len(outcomes[1].Breaks) || len(outcomes[2].Breaks) > 0 {
		d.Fatalf("the three tries touched %d, %d and %d breaks", len(outcomes[0].Breaks), len(outcomes[1].Breaks), len(outcomes[2].Breaks))
	}
	return outcomes[1]
}

func (d *desk) refused(actor string, op operation, sel Selection, note, reason string) {
	d.Helper()
	before := d.state()
	if _, err := op(d.Context(), bookstest.As(d.Session, actor), sel, note); err == nil || !strings.Contains(err.Error(), reason) {
		d.Fatalf("got %v, want %q", err, reason)
	}
	if d.state() != before {
		d.Fatal("a refusal changed the books")
	}
}
