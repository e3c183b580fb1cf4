package quality

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func load(t *testing.T, rules string) (*spec.Flow, error) {
	return tasktest.Load(t, Kinds, "flow: f\ntasks:\n  t:\n    quality:\n      connection: shop\n      engine: postgres\n      table: dw.daily\n      rules: "+rules)
}

func TestFaultsInRules(t *testing.T) {
	for rules, want := range map[string]string{
		`[]`:                                               "is empty",
		`[not_null]`:                                       "a rule must be a mapping",
		`[notnull: id]`:                                    `did you mean "not_null"`,
		`[name: x]`:                                        "another of not_null",
		`{not_null: id, unique: id}`:                       "both not_null and unique",
		`[{unique: id, strength: hard}]`:                   "strength cannot be",
		`[{unique: id, allow: -1}]`:                        "the allowance cannot be",
		`[{unique: id, allow: 1e999999}]`:                  "the allowance cannot be",
		`[range: amount]`:                                  "no bounds",
		`[range: {column: a, min: "{nope}"}]`:              `no parameter "nope"`,
		`[pattern: {column: a, regex: "(a"}]`:              "missing closing )",
		`[pattern: {column: a, regex: '\ba'}]`:             "do not agree",
		`[reference: {column: a, table: x.y, to: [b, c]}]`: "1 columns here, and 2",
		`[rows: {min: 5, max: 4}]`:                         "max cannot be",
		`[drift: {dates: 3}]`:                              "drift: 20%",
		`[{drift: 5%, where: a > 0}]`:                      "where: means nothing",
		`[fresh: paid]`:                                    "within: 2h",
		`[fresh: {column: a, within: 1h, timezone: Mars}]`: "no time zone",
		`[check: a >> > 1]`:                                "flow.yaml:8:27: syntax error",
		`[check: a > 0) or (true]`:                         "syntax error",
		`[check: a > 0 union select 1]`:                    "syntax error",
		`[check: a > 0; drop table x]`:                     "more than one statement",
		`[sql: delete from dw.daily]`:                      "flow.yaml:8:20: ",
		"[" + strings.Repeat("rows: 1, ", 201) + "]":       "more than 200",
	} {
		if _, err := load(t, rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v; want %s", rules, err, want)
		}
	}
}

func TestNamesAndLint(t *testing.T) {
	f, err := load(t, `[{not_null: [a, b], strength: Weak}, {name: filled, not_null: "c, d"}, rows: 1, rows: {max: 9}, total: {table: dw.x, column: m}]`)
	bookstest.Must(t, err)
	var names []string
	for _, r := range f.Steps[0].Task.(inspection).rules {
		names = append(names, r.Name)
	}
	if got := strings.Join(names, "; "); got != "not_null a; not_null b; filled c; filled d; rows; rows 2; total m against shop:dw.x" {
		t.Errorf("the names are %s", got)
	}
	if lints := f.Steps[0].Footprint.Lints; len(lints) != 1 || lints[0].Rule != "strong_after_publish" {
		t.Errorf("the lints are %v", lints)
	}
	f, err = load(t, `{unique: a, strength: weak}`)
	if bookstest.Must(t, err); f.Steps[0].Footprint.Lints != nil {
		t.Errorf("a weak rule has the lints %v", f.Steps[0].Footprint.Lints)
	}
}

func sampledCheck(date string) *Check {
	from := []task.Column{{Thing: task.Thing{Table: task.Table{Connection: task.Warehouse, Schema: "dw", Name: "daily"}}, Name: "phone"}}
	return &Check{Environment: task.Production, Table: "dw.daily", Date: date, Flow: "night", Task: "load", Outcome: Failed, BeforePublishing: true, Results: []Result{
		{Rule: Rule{Name: "rows", Strength: Strong}, Outcome: Passed, Found: "2 rows"},
		{Rule: Rule{Name: "unique phone", Strength: Strong}, Outcome: Failed, Found: "1 of 2 rows", Samples: &Samples{
			Columns: []string{"phone"}, Rows: [][]*string{{new("138\x1b")}, {nil}}, From: [][]task.Column{from},
		}},
	}}
}

func TestHistoryIsBoundedAndPaged(t *testing.T) {
	site := tasktest.NewSite(t)
	r := tasktest.NewRun(t, site, new(spec.Flow), "t")
	for i := range keptSamples + 2 {
		bookstest.Must(t, sampledCheck(fmt.Sprintf("2026-11-%02d", 1+i/2)).keep(t.Context(), r))
	}
	h, err := List(t.Context(), site.Books, Filter{Table: "DW.Daily", Before: 4})
	if bookstest.Must(t, err); len(h.Checks) != 3 || h.Checks[0].Results[1].Samples == nil || h.Checks[1].Results[1].Samples != nil || h.More {
		t.Fatalf("the oldest checks are %+v", h.Checks)
	}
	h, err = List(t.Context(), site.Books, Filter{Date: "2026-11-02", Flow: "night", Trouble: true, Limit: 1})
	bookstest.Must(t, err)
	h.Checks[0].At = "then"
	var text strings.Builder
	bookstest.Must(t, h.WriteText(&text, true))
	const want = `2026-11-02  dw.daily  1 passed, 1 failed; not published  (night.load, run 0, then)
  passed   strong  rows          2 rows
  failed   strong  unique phone  1 of 2 rows
      phone
      138\x1b
      null
There are older checks; add --before 4.
`
	if text.String() != want {
		t.Errorf("got\n%swant\n%s", &text, want)
	}
	if h, err = List(t.Context(), site.Books, Filter{Environment: task.Development}); err != nil || len(h.Checks) != 0 {
		t.Errorf("development has the checks %v, and the error %v", h, err)
	}
}

func TestAColumnMarkedLaterIsMasked(t *testing.T) {
	result := sampledCheck("2026-11-01").Results[1]
	guard := &tasktest.Guard{Protected: map[task.Table]map[string]task.Protection{result.Samples.From[0][0].Thing.Table: {"phone": {}}}}
	bookstest.Must(t, viewer{guard, privacy{}, map[task.Table]bool{}}.limit(t.Context(), &result))
	if rows := result.Samples.Rows; *rows[0][0] != masked || rows[1][0] != nil {
		t.Errorf("the samples are %q and %v", *rows[0][0], rows[1][0])
	}
}
