package booking

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
)

func TestThePlanIsTheVersionsAndTheDataTheSites(t *testing.T) {
	g := newRig(t, "  pay: {settle: terms.yaml}\n  match: {reconcile: plan.yaml}", filePlan)
	if got := fmt.Sprint(g.flow.Files, g.flow.Step("pay").Needs[0].For); got != "[fees/north.csv fees/south.csv flow.yaml plan.yaml terms.yaml] plan orders" {
		t.Error(got)
	}
	net := g.flow.Step("match").Footprint.Derivations[2]
	if got := fmt.Sprint(net.To, net.From); got != "{plan orders shop.net false} [{file in/shop_{date}.csv total false} {file in/shop_{date}.csv ref false}]" {
		t.Error(got)
	}
	g.deliver("2026-11-29", "A,11.00\nB,5.00\n", "A,10.00\n")
	g.deliver("2026-11-30", "C,1.00\n", "B,5.00\nC,1.00\n")
	g.succeeds(g.newRun("match", "2026-11-29"), "action=recorded matches=1 breaks=1 match_rate=50% unmatched_amount_shop=5.00")
	r := g.succeeds(g.newRun("match", "2026-11-30"), "matches=2 cleared=1 open=0 match_rate=100% result=results/orders/2026-11-30")
	r.Params["other"] = "y"
	g.succeeds(r, "action=unchanged")

	result, err := replay.Open(filepath.Join(g.site.Home, r.Result.Figures["result"]), replay.Options{})
	bookstest.Must(t, err)
	defer result.Close()
	_, err = result.Read(t.Context(), plan.Left)
	bookstest.Must(t, err)

	g.deliver("2026-11-29", "A,11.00\nB,6.00\n", "A,10.00\n") // the later date is replayed from the books
	g.succeeds(g.newRun("match", "2026-11-29"), "action=restated open=2")
}

func TestLimitsFailARunThatIsRecorded(t *testing.T) {
	for limits, want := range map[string]string{
		"max_breaks: 1, max_overdue: 1, min_match_rate: 66.66%": "",
		"max_breaks: 0": "max_breaks is 0", "max_overdue: 0": "max_overdue is 0", "min_match_rate: 66.67 %": "the match rate is 66.6666%",
	} {
		g := newRig(t, "  match: {reconcile: {plan: plan.yaml, "+limits+"}}", filePlan)
		g.deliver(tasktest.Date, "B,1\nC,2\nD,3\n", "B,1\nC,2\n")
		r := g.newRun("match", tasktest.Date)
		if want == "" {
			g.succeeds(r, "breaks=1")
		} else if g.stops(r, want); r.Result.Figures["action"] != "recorded" {
			t.Error(r.Result)
		}
	}
}

func TestMistakesAreFoundWithNoData(t *testing.T) {
	query := func(keys string) string { return strings.Replace(filePlan, `from: "in/bank_{date}.csv"`, keys, 1) }
	for _, c := range []struct{ task, plan, want string }{
		{"reconcile: other.yaml", filePlan, "cannot read"},
		{"reconcile: ../plan.yaml", filePlan, "not in the flow's folder"},
		{"reconcile: {plan: plan.yaml, min_match_rate: 0.99}", filePlan, "with its sign"},
		{"reconcile: plan.yaml", strings.Replace(filePlan, "{region}", "north", 1) + "partition: '{bank}'", `uses "bank"`},
		{"reconcile: plan.yaml", strings.Replace(filePlan, "fees/{region}", "rates", 1), "rates.csv"},
		{"reconcile: plan.yaml", strings.Replace(filePlan, "shop_{date}", "{partition}", 1), "each: partition"},
		{"reconcile: plan.yaml", query("connection: shop\n    query: select ref, paid from t order by 1"), "add engine:"},
		{"reconcile: plan.yaml", query("from: shop.db\n    query: select ref, paid from t order by 1"), "only by its connection"},
		{"reconcile: {plan: plan.yaml, engine: postgres}", query("connection: shop\n    query: select ref, paid from from order by 1"), "plan.yaml:14:34"},
		{"settle: {terms: terms.yaml, deadline: 1h}", filePlan, "approval: wait"},
	} {
		_, err := tasktest.Load(t, Kinds, "flow: night\nparams: {region: north}\ntasks:\n  it: {"+c.task+"}", "plan.yaml", c.plan, "terms.yaml", someTerms, "fees/north.csv", "ref,fee\n")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAPlansPathsTakeNoOtherToolsPlaceholders(t *testing.T) {
	plan := strings.NewReplacer("shop_{date}", "shop_{{ ds }}", "bank_{date}", "bank_${date}", "{region}", "north").Replace(filePlan)
	_, err := tasktest.Load(t, Kinds, "flow: night\ntasks: {match: {reconcile: plan.yaml}}", "plan.yaml", plan, "fees/north.csv", "ref,fee\n")
	if err == nil || strings.Count(err.Error(), "is not a placeholder here") != 2 {
		t.Error(err)
	}
}
