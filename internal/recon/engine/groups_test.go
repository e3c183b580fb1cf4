package engine

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// runPassesOn runs some passes on two sides, each with the fields ref, memo and paid.
func runPassesOn(t *testing.T, a, b, passes string, o Options) (_ *summary.Summary, out string, _ error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"a.csv": a, "b.csv": b} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("ref,memo,paid\n"+content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p, err := plan.Parse(filepath.Join(dir, "plan.yaml"), []byte(`sides:
  a: {from: a.csv, fields: {ref: text, memo: text, paid: decimal(2)}, amount: paid}
  b: {from: b.csv, fields: {ref: text, memo: text, paid: decimal(2)}, amount: paid}
match: `+passes), plan.Args{})
	if err != nil {
		t.Fatal(err)
	}
	o.Out = filepath.Join(dir, "out")
	s, err := Run(t.Context(), p, o)
	return s, o.Out, err
}

func rowsOf(n int, spell func(i int) string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(spell(i) + "\n")
	}
	return b.String()
}

func TestTheWorkbookHasALineForEachRowOfAGroup(t *testing.T) {
	_, out, err := runPassesOn(t, "P,x,1\nQ,y,5\nP,z,2\n", "P,,3.01\nR,,4\nR,,-4\n",
		`[{name: payout, shape: many-to-one, where: [a.ref = b.ref, "abs(sum(a.paid) - b.paid) < 1"]}, {name: undone, offset: b, where: plus.ref = minus.ref}]`, Options{Workbook: true})
	if err != nil {
		t.Fatal(err)
	}
	book, err := excelize.OpenFile(filepath.Join(out, "result.xlsx"))
	if err != nil {
		t.Fatal(err)
	}
	rows, _ := book.GetRows("Matches")
	got := rowsOf(len(rows), func(i int) string { return strings.Join(rows[i], "|") })
	const want = `pass|a|b|difference|a.ref|a.memo|a.paid|b.ref|b.memo|b.paid
payout|2 4|2|-0.01
payout|2|||P|x|1.00
payout||2|||||P||3.01
payout|4|||P|z|2.00
undone||3 4|0.00
undone||3|||||R||4.00
undone||4|||||R||-4.00
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestGroupsLargerThanMemory(t *testing.T) {
	const n = 9000
	side := rowsOf(n, func(i int) string { return fmt.Sprintf("P%d,,%d", i%2, i%7) })
	var matches []string
	for _, tuning := range []Tuning{{}, {PageSize: 256, StoreBytes: 1, SortBytes: 4000}} {
		s, out, err := runPassesOn(t, side, side+"P1,,0.01\n",
			`[{shape: many-to-many, where: [a.ref = b.ref, sum(a.paid) = sum(b.paid), "abs(a.paid - b.paid) <= 6"]}]`, Options{Matched: true, Tuning: tuning})
		if err != nil {
			t.Fatal(err)
		}
		if s.Passes[0].Matches != 1 || s.Sides["a"].Matched != n/2 || s.Sides["b"].Unmatched != n/2+1 {
			t.Errorf("got %+v", s.Passes[0])
		}
		text, _ := os.ReadFile(filepath.Join(out, "matches.csv"))
		matches = append(matches, string(text))
	}
	evens := strings.TrimSpace(strings.ReplaceAll(rowsOf(n/2, func(i int) string { return fmt.Sprint(2 + 2*i) }), "\n", " "))
	if want := "pass,a,b,difference\npass 1," + evens + "," + evens + ",0.00\n"; matches[0] != want || matches[1] != want {
		t.Errorf("got %.100s and %.100s", matches[0], matches[1])
	}
}

func TestStepLimitsAreCountedAndTold(t *testing.T) {
	powers := rowsOf(40, func(i int) string { return fmt.Sprintf("K,,%d", 1<<i) })
	for _, c := range []struct {
		b, pass     string
		out, paired int64
	}{
		{"K,,3\nK,,962072674316\n", "shape: many-to-one, subset: 5, where: [a.ref = b.ref, sum(a.paid) = b.paid]", 0, 2},
		{"K,,3\nK,,962072674316\n", "shape: many-to-one, subset: 5, max_steps: 500, where: [a.ref = b.ref, sum(a.paid) = b.paid]", 1, 1},
		{"K,,962072674316\n", `shape: many-to-one, subset: 5, where: [sum(length(a.ref)) = 5 * length(b.ref), "abs(sum(a.paid) - b.paid) <= 0.01"]`, 0, 1},
		{powers, "shape: many-to-many, max_steps: 1600, where: [a.ref = b.ref, a.paid * b.paid > 0]", 0, 1},
		{powers, "shape: many-to-many, max_steps: 1599, where: [a.ref = b.ref, a.paid * b.paid > 0]", 1, 0},
	} {
		s, _, err := runPassesOn(t, powers, c.b, "[{"+c.pass+"}]", Options{})
		if err != nil {
			t.Fatal(err)
		}
		if p := s.Passes[0]; p.OutOfSteps != c.out || p.Matches != c.paired || strings.Contains(fmt.Sprint(s.Warnings), "raise max_steps") != (c.out > 0) {
			t.Errorf("%s: got %+v, and the warnings %v", c.pass, p, s.Warnings)
		}
	}
}

func TestAllPairsAreRefused(t *testing.T) {
	side := rowsOf(15_000, func(i int) string { return fmt.Sprintf("R%dx,Acme Trading,%d", i, i) })
	for pass, want := range map[string]string{
		`where: "b.memo like '%' || a.ref || '%'"`:                                                         "15000 of b, because no index serves `b.memo like",
		`suggest: true, where: a.paid > b.paid`:                                                            "because no index serves `a.paid > b.paid`; add an equality such as a.FIELD = b.FIELD",
		`shape: many-to-one, subset: 2, where: sum(a.paid) = b.paid`:                                       "because too little narrows the candidates for a subset",
		`shape: many-to-one, subset: 2, where: [sum(a.paid) = b.paid, b.paid - a.paid between 0 and 5000]`: "because too little narrows",
		`shape: many-to-one, subset: 2, where: [sum(a.paid) = b.paid, b.paid - a.paid between 0 and 5]`:    "",
		`shape: many-to-one, group_by: a.ref, where: "contains(b.ref, a.ref)"`:                             "15000 groups of a and 15000 of b, because whole groups are",
		`shape: many-to-one, group_by: a.ref, where: sum(a.paid) >= b.paid`:                                "because whole groups are",
		`shape: many-to-one, group_by: a.ref, where: ["contains(b.ref, a.ref)", sum(a.paid) = b.paid]`:     "",
		`shape: many-to-one, group_by: a.memo, where: sum(a.paid) >= b.paid`:                               "",
		`where: "similarity(a.memo, b.memo) >= 0.9"`:                                                       "or ask for a higher similarity",
		`where: ["similarity(a.memo, b.memo) >= 0.9", a.paid = b.paid]`:                                    "",
		`where: [a.paid < 10, a.ref >= b.ref]`:                                                             "",
		`max_candidates: 3, where: a.ref >= b.ref`:                                                         "",
		`where: "contains(b.ref, a.ref)"`:                                                                  "",
		`where: ["abs(a.paid - b.paid) <= a.paid / 10000", a.ref >= b.ref]`:                                "",
	} {
		s, _, err := runPassesOn(t, side, side, "[{"+pass+"}]", Options{})
		if want == "" && (err != nil || s.Passes[0].Matches == 0) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got the error %v, want %q", pass, err, want)
		}
	}
}

// INV-1 stands in the memos of INV-12 and INV-123 too, so all the rows are one set, with one way to pair them all.
func TestReferencesThatStartAlikeAllPair(t *testing.T) {
	const n = 4000
	refs := rowsOf(n, func(i int) string { return fmt.Sprintf("INV-%d,,%d", i, i) })
	memos := rowsOf(n, func(i int) string { return fmt.Sprintf(",for INV-%d,%d", n-1-i, n-1-i) })
	for _, tuning := range []Tuning{{}, {PageSize: 256, StoreBytes: 1, SortBytes: 20_000, IndexBytes: 1}} {
		s, _, err := runPassesOn(t, refs, memos, `[where: "contains(b.memo, a.ref)"]`, Options{Tuning: tuning})
		if err != nil {
			t.Fatal(err)
		}
		if p := s.Passes[0]; p.Matches != n || p.Unequal != 0 || len(s.Warnings) > 0 {
			t.Errorf("got %+v, and the warnings %v", p, s.Warnings)
		}
	}
}

// The pass finds its candidates by day, but the search for a break's counterpart goes by amount, and all are equal.
func TestBreaksOfASubsetPassAreExplainedWithinTheUsualLimit(t *testing.T) {
	day := func(i int) string { return fmt.Sprintf("%d,,9.99", i) }
	const pass = `shape: many-to-one, subset: 2, where: ["abs(sum(a.paid) - b.paid) <= 0.02", "cast(a.ref as integer) - cast(b.ref as integer) between 0 and 0"]`
	for limit, isCutShort := range map[string]bool{"": true, "max_candidates: 2000, ": false} {
		s, _, err := runPassesOn(t, rowsOf(1501, day), rowsOf(1500, day), "[{"+limit+pass+"}]", Options{})
		if err != nil {
			t.Fatal(err)
		}
		if s.Passes[0].Matches != 1500 || strings.Contains(fmt.Sprint(s.Warnings), "cut short the search for counterparts") != isCutShort {
			t.Errorf("%q: got %+v, and the warnings %v", limit, s.Passes[0], s.Warnings)
		}
	}
}

// A wide tolerance takes over the search, and leaves the percentage to be tested on every subset.
func TestSubsetsBetweenTwoMultiplesAreAllFound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	side := func(each int) string {
		return rowsOf(150*each, func(i int) string { return fmt.Sprintf("K%d,,%.2f", i/each, float64(rng.IntN(120)-50)/100) })
	}
	a, b := side(6), side(2)
	for between, gap := range map[string]string{
		"sum(a.paid) between b.paid * 1.1 and b.paid * 1.25":   "sum(a.paid) - b.paid",
		"b.paid between sum(a.paid) * 0.75 and sum(a.paid)":    "sum(a.paid) - b.paid",
		"b.paid between sum(a.paid) / 1.2 and sum(a.paid) / 3": "sum(a.paid) - b.paid",
		"sum(a.paid) + 0.1 between -b.paid * 0.5 and -b.paid":  "sum(a.paid) + 0.1 + b.paid",
		"b.paid between sum(a.paid) * -0.9 and -sum(a.paid)":   "sum(a.paid) + b.paid",
	} {
		var matches []string
		for _, wide := range []string{"", `"abs(` + gap + `) <= 99", `} {
			s, out, err := runPassesOn(t, a, b, `[{shape: many-to-one, subset: 3, where: [a.ref = b.ref, `+wide+between+`]}]`, Options{})
			if err != nil || s.Passes[0].Matches < 20 {
				t.Fatalf("%s: got %+v and %v", between, s, err)
			}
			text, _ := os.ReadFile(filepath.Join(out, "matches.csv"))
			matches = append(matches, string(text))
		}
		if matches[0] != matches[1] {
			t.Errorf("%s: got\n%s\nwant\n%s", between, matches[0], matches[1])
		}
	}
}

func TestSubsetsShortOfAPercentageCostNoSteps(t *testing.T) {
	a := rowsOf(200, func(i int) string { return fmt.Sprintf("K,,%d", 500+i/2) })
	s, _, err := runPassesOn(t, a, "K,,2800\n", `[{shape: many-to-one, subset: 5, where: b.paid between sum(a.paid) * 0.97 and sum(a.paid) * 0.99}]`, Options{})
	if err != nil || s.Passes[0].Matches != 1 {
		t.Errorf("got %+v and %v", s, err)
	}
}

func TestOffsetsAmongEqualAmountsUseTheIndex(t *testing.T) {
	const n = 3000
	side := rowsOf(n, func(i int) string { return fmt.Sprintf("T%d,,9.99", i) }) + rowsOf(n, func(i int) string { return fmt.Sprintf(",undo T%d,-9.99", n-1-i) })
	s, _, err := runPassesOn(t, "", side, `[{offset: b, ambiguous: skip, where: "contains_word(minus.memo, plus.ref)"}]`, Options{})
	if err != nil || s.Passes[0].Matches != n {
		t.Errorf("got %+v and %v", s, err)
	}
}

// A guide that is looser than the condition must lose no subset. Or'ing false hides a condition from the search.
func TestRoundedSumsFindWhatTryingEverySubsetDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	side := func(n, cents int) string {
		return rowsOf(n, func(i int) string { return fmt.Sprintf("K%d,,%d.%02d", i%20, rng.IntN(cents)/100-1, rng.IntN(100)) })
	}
	a, b := side(200, 500), side(60, 1000)
	for _, condition := range []string{
		"round(sum(a.paid) * 0.971, 2) = b.paid", "sum(a.paid) - round(sum(a.paid) * 2.9 / 100, 2) - 0.30 = b.paid", "round(sum(a.paid) / 3, 2) = -b.paid",
		"sum(a.paid) between b.paid - 0.02 and b.paid + 0.01", "b.paid between trunc(sum(a.paid), 1) and trunc(sum(a.paid), 1) + 0.02", "floor(sum(a.paid)) = round(b.paid)",
	} {
		var found []string
		for i, where := range []string{condition, "(" + condition + ") or sum(a.paid) > 1000"} {
			s, out, err := runPassesOn(t, a, b, fmt.Sprintf(`[{shape: many-to-one, subset: 4, where: [a.ref = b.ref, %q]}]`, where), Options{})
			if err != nil || s.Passes[0].Matches < 3 || len(s.Warnings) != i {
				t.Fatalf("%s: got %+v and %v", where, s, err)
			}
			text, _ := os.ReadFile(filepath.Join(out, "matches.csv"))
			found = append(found, string(text))
		}
		if found[0] != found[1] {
			t.Errorf("%s found:\n%sand not:\n%s", condition, found[0], found[1])
		}
	}
}
