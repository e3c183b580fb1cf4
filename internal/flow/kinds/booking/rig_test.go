package booking

import (
	"errors"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const filePlan = `name: orders
lookups:
  fees: {from: "fees/{region}.csv", fields: {ref: text, fee: decimal(2)}, key: ref}
sides:
  shop:
    from: "in/shop_{date}.csv"
    fields: {ref: text, total: decimal(2)}
    clean:
      - set net = total - coalesce(try_lookup('fees', 'fee', ref), 0)
    amount: net
    currency: "'EUR'"
  bank:
    from: "in/bank_{date}.csv"
    fields: {ref: text, paid: decimal(2)}
    amount: paid
    currency: "'EUR'"
match:
  - where: [shop.ref = bank.ref, shop.net = bank.paid]
`

const someTerms = `name: market
sources:
  - {plan: orders, side: bank, payer: acquirer, payee: merchant}
parties:
  acquirer: {iban: DE89370400440532013000, bic: COBADEFFXXX}
  merchant: {iban: NL91ABNA0417164300}
`

type rig struct {
	*testing.T
	site *task.Site
	flow *spec.Flow
}

func newRig(t *testing.T, tasks, plan string) rig {
	t.Helper()
	f, err := tasktest.Load(t, Kinds, "flow: night\nparams: {region: north, other: x}\ntasks:\n"+tasks,
		"plan.yaml", plan, "terms.yaml", someTerms, "fees/north.csv", "ref,fee\nA,1.00\n", "fees/south.csv", "ref,fee\n", "in/shop_2026-11-30.csv", "not the site's")
	bookstest.Must(t, err)
	return rig{t, tasktest.NewSite(t), f}
}

func (g rig) deliver(date, shop, bank string) {
	tasktest.Write(g, g.site.Home, "in/shop_"+date+".csv", "ref,total\n"+shop, "in/bank_"+date+".csv", "ref,paid\n"+bank)
}

func (g rig) newRun(name, date string) *task.Run {
	r := tasktest.NewRun(g, g.site, g.flow, name)
	r.Date = date
	return r
}

// attempt keeps the note of a task that waits.
func (g rig) attempt(r *task.Run) error {
	r.Result = task.Result{}
	err := g.flow.Step(r.Task).Task.Run(g.Context(), r)
	if later, ok := errors.AsType[*task.Later](err); ok {
		r.Note = later.Note
	}
	return err
}

// succeeds checks figures, which are given as "name=value name=value".
func (g rig) succeeds(r *task.Run, figures string) *task.Run {
	g.Helper()
	bookstest.Must(g, g.attempt(r))
	for figure := range strings.FieldsSeq(figures) {
		if name, want, _ := strings.Cut(figure, "="); r.Result.Figures[name] != want {
			g.Errorf("want %s in %v", figure, r.Result.Figures)
		}
	}
	return r
}

func (g rig) stops(r *task.Run, want string) {
	g.Helper()
	if err := g.attempt(r); !errors.As(err, new(task.Final)) || !strings.Contains(err.Error(), want) {
		g.Errorf("got %v, want a final %q", err, want)
	}
}
