package daily_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

var must = bookstest.Must

const sides = `name: sb
sides:
  shop: {from: shop.csv, fields: {ref: text, amt: decimal(2)}, amount: amt}
  bank: {from: bank.csv, fields: {ref: text, amt: decimal(2)}, amount: amt}
`

const exact = sides + "match: [{name: exact, where: [shop.ref = bank.ref, shop.amt = bank.amt]}]\n"

// desk runs a plan into books of its own. Rows are written as "a,1 b,2".
type desk struct {
	*testing.T
	books.Session
	dir, plan string
	args      plan.Args
	options   engine.Options
}

func newDesk(t *testing.T, text string) *desk {
	dir := t.TempDir()
	return &desk{T: t, Session: bookstest.New(t), dir: dir, plan: text, options: engine.Options{Out: filepath.Join(dir, "out"), Workers: 1}}
}

func date(day int) string { return fmt.Sprintf("2026-11-%02d", day) }

func (d *desk) write(name, text string) {
	must(d, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o666))
}

func (d *desk) try(day int, shop, bank string) (*daily.Report, error) {
	d.Helper()
	d.write("plan.yaml", d.plan)
	d.write("shop.csv", "ref,amt\n"+strings.ReplaceAll(shop, " ", "\n"))
	d.write("bank.csv", "ref,amt\n"+strings.ReplaceAll(bank, " ", "\n"))
	args := d.args
	args.Date = date(day)
	p, err := plan.Load(filepath.Join(d.dir, "plan.yaml"), args)
	must(d, err)
	return daily.Record(d.Context(), d.Session, p, d.options)
}

func (d *desk) run(day int, shop, bank string) *daily.Report {
	d.Helper()
	report, err := d.try(day, shop, bank)
	must(d, err)
	return report
}

// refused checks that a run fails for a reason, and changes nothing.
func (d *desk) refused(day int, shop, bank, reason string) {
	d.Helper()
	before := d.entries()
	if _, err := d.try(day, shop, bank); err == nil || !strings.Contains(err.Error(), reason) {
		d.Fatalf("got %v, want %q", err, reason)
	}
	if after := d.entries(); after != before {
		d.Fatalf("the log grew from %d to %d entries", before, after)
	}
}

func (d *desk) read(do func(tx *books.Tx, s *books.Series) error) {
	d.Helper()
	must(d, d.Read(d.Context(), "test", func(tx *books.Tx) error {
		s, err := tx.Series("sb", d.args.Partition)
		if err != nil {
			return err
		}
		return do(tx, s)
	}))
}

func (d *desk) entries() (n int) {
	d.read(func(tx *books.Tx, _ *books.Series) error {
		_, err := tx.Get(`SELECT count(*) FROM log`, nil, &n)
		return err
	})
	return n
}

// fact is what the books say of one row.
type fact struct {
	books.Break        // with no State if it never was one
	name        string // as in "shop 1 a,1.00"
	matchedOn   string
}

func (d *desk) facts() (all []fact) {
	d.Helper()
	d.read(func(tx *books.Tx, s *books.Series) error {
		for day := 1; day <= 9; day++ {
			for _, side := range []string{"shop", "bank"} {
				must(d, matched.EachRow(tx, s.ID, date(day), side, func(b *matched.Block) error {
					for _, r := range b.Live {
						i := int(r)
						f := fact{Break: books.Break{ID: b.ID(i), Date: date(day)}, matchedOn: b.On[i]}
						if f.Describe(b.Rows, i); b.Breaks != nil {
							f.Break = *b.Breaks[i]
						}
						f.name = fmt.Sprintf("%s %d %s,%s", side, day, b.Fields.Cols[b.Shape.Slot("ref")].Texts[i], strings.TrimSuffix(f.Amount, ".00"))
						all = append(all, f)
					}
					return nil
				}))
			}
		}
		return nil
	})
	slices.SortFunc(all, func(a, b fact) int { return strings.Compare(a.name+" "+a.ID, b.name+" "+b.ID) })
	return all
}

// row returns the first row of a name.
func (d *desk) row(name string) fact {
	d.Helper()
	all := d.facts()
	at := slices.IndexFunc(all, func(f fact) bool { return f.name == name })
	if at < 0 {
		d.Fatalf("the books have no row %q", name)
	}
	return all[at]
}

// expect checks every row, given as "shop 1 a,1 cleared 2" with the day on which it ended.
func (d *desk) expect(want ...string) {
	d.Helper()
	var got []string
	for _, f := range d.facts() {
		state, on := string(f.State), f.EndedOn
		if state == "" {
			state, on = "paired", f.matchedOn
		}
		if f.Flag != "" {
			state = "flagged " + state
		}
		got = append(got, strings.TrimSpace(f.name+" "+state+" "+strings.TrimPrefix(on, "2026-11-0")))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		d.Fatalf("the books have\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// matches lists the matches that stand, each as its date, its pass and its rows' IDs.
func (d *desk) matches() (all []string) {
	d.Helper()
	var ids []string
	for _, f := range d.facts() {
		if f.matchedOn != "" {
			ids = append(ids, f.ID)
		}
	}
	d.read(func(tx *books.Tx, s *books.Series) error {
		found, err := matched.Find(tx, s.ID, ids...)
		for _, id := range ids {
			m := found[id]
			if m == nil || !slices.ContainsFunc(m.Rows, func(r matched.Row) bool { return r.ID == id }) {
				d.Fatalf("%s is matched, but in no match", id)
			}
			text := m.On + " " + m.Pass
			for _, r := range m.Rows {
				if text += " " + r.ID; found[r.ID] != m {
					d.Fatalf("%s is in the match of %s, but is not matched with it", r.ID, id)
				}
			}
			all = append(all, text)
		}
		return err
	})
	slices.Sort(all)
	return slices.Compact(all)
}
