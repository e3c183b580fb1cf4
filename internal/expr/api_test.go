package expr

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

func TestParserReadsARule(t *testing.T) {
	const src = `SET "unit price" = case when p then (n + 1) * 2 end when 门店 like 'NJ%', by`
	p := NewParser(src)
	if p.Keyword("sum") || !p.Keyword("set") {
		t.Fatal("the keyword was misread")
	}
	if name, at, err := p.Name(); name != "unit price" || at != 4 || err != nil || !p.Symbol("=") {
		t.Fatalf("got name %q at %d, %v", name, at, err)
	}
	value, err := p.Expr()
	if err != nil || !p.Keyword("when") {
		t.Fatalf("did not stop before when: %v", err)
	}
	if product := value.Args[1]; src[product.Start:product.End] != "(n + 1) * 2" {
		t.Errorf("the product spans %q", src[product.Start:product.End])
	}
	if condition, err := p.Expr(); err != nil || condition.String() != "门店 like 'NJ%'" {
		t.Fatalf("got condition %v, %v", condition, err)
	}
	if err := p.End(); err == nil || err.Offset != strings.Index(src, ",") {
		t.Errorf("End gave %v before the comma", err)
	}
	if !p.Symbol(",") || !p.Keyword("by") || p.End() != nil {
		t.Error("the end of the rule was misread")
	}
}

func TestCheckKeepsTheWrittenShape(t *testing.T) {
	tab := readTable(t, mixedTable)
	for src, want := range map[string]string{
		"ABS( shop.x-(bank.n+bank.x) )<=(:limit * 2)": "abs(shop.x - (bank.n + bank.x)) <= 0.10",
		"((n - 1) - 2) * -3":                          "(n - 1 - 2) * -3",
		"- - n":                                       "-(-n)",
		"d != :date or not s in (upper('a'), 'b''')":  "d <> date '2026-01-31' or s not in ('A', 'b''')",
		"at - d < interval 90 minutes":                "at - d < interval '90 minutes'",
		"d - interval '1 year'":                       "add_months(d, -12)",
		"ifnull(substring(s from 2), n::text)":        "coalesce(substr(s, 2), cast(n as text))",
		"(p or p) and (n = 1) is true":                "(p or p) and (n = 1) is not distinct from true",
	} {
		parsed, _ := Parse(src)
		before := parsed.String()
		if e, errs := Check(parsed, tab); errs != nil || e.String() != want {
			t.Errorf("%s: got %s, %v; want %s", src, e, errs, want)
		}
		if parsed.String() != before {
			t.Errorf("Check changed %s to %s", before, parsed)
		}
	}
}

func TestCheckAsTypesWhatHasNoType(t *testing.T) {
	tab := readTable(t, mixedTable)
	for _, c := range []struct {
		src        string
		hint, want column.Type
	}{
		{"'2026-01-31'", dateType, dateType},
		{"case when p then :date else '2026-02-01' end", dateType, dateType},
		{"null", dateType, dateType},
		{"'1.005'", column.DecimalType(2), column.DecimalType(3)},
		{"'007'", textType, textType},
		{"s", integerType, textType},
	} {
		parsed, _ := Parse(c.src)
		if e, errs := CheckAs(parsed, tab, c.hint); errs != nil || e.Type != c.want {
			t.Errorf("%s as %s: got %s, %v; want %s", c.src, c.hint, e.Type, errs, c.want)
		}
	}
}

func TestBuildAndWiden(t *testing.T) {
	tab := readTable(t, mixedTable)
	x := FieldRef("bank", "x", 1, 1, column.DecimalType(2))
	if Widen(x, x.Type) != x {
		t.Error("Widen wrapped a field that had the type already")
	}
	five := Widen(Constant(column.Value{Number: column.Int(5)}, integerType), column.DecimalType(3))
	sum, _ := Build(Add, Widen(x, five.Type), five)
	e, _ := BuildCall("ABS", sum)
	if got := e.String(); got != "abs(cast(bank.x as decimal(3)) + 5.000)" {
		t.Errorf("built %s", got)
	}
	if left, right := e.Sides(); left || !right {
		t.Errorf("Sides gave %v, %v", left, right)
	}
	var ev Evaluator
	if got := outcomes(&ev, e, Input{nil, &tab.batch}, []int32{1, 3, 5}); !slices.Equal(got, []string{"4.500", "null", failedRow}) {
		t.Errorf("got %v", got)
	}
	for _, args := range [][]*Expr{{x}, {x, tab.must(t, "s")}} {
		if e, err := Build(Mul, args...); err == nil {
			t.Errorf("built %s", e)
		}
	}
}

func TestCanFailIsFalseForHarmlessConditions(t *testing.T) {
	tab := readTable(t, mixedTable)
	for _, src := range []string{"x = n or s like 'a%'", "abs(d - d) <= 2", "upper(substr(s, 1, 2)) in ('A')", "coalesce(x, 0) > 0"} {
		if tab.must(t, src).CanFail() {
			t.Errorf("%s is said to be able to fail", src)
		}
	}
}

func TestResultsLastUntilReset(t *testing.T) {
	tab := readTable(t, mixedTable)
	in, rows := tab.input(), []int32{0, 1}
	var ev Evaluator
	text, constant := ev.Eval(tab.must(t, "s || '/' || n"), in, rows), ev.Eval(tab.must(t, "7"), in, rows)
	kept := ev.Filter(tab.must(t, "n = 0"), in, rows)
	ev.Eval(tab.must(t, "case when p or n > 0 then x || 'other' end"), in, tab.rows())
	ev.Filter(tab.must(t, "1 / n is not null"), in, tab.rows())
	if text.Texts[1] != "12/0" || constant.Ints[1] != 7 || constant.Len() != tab.batch.Len || !slices.Equal(kept, []int32{1}) {
		t.Errorf("later work changed earlier results to %q, %v and %v", text.Texts, constant.Ints, kept)
	}
	if len(ev.Failures) != 1 || ev.Failures[0].Row != 1 {
		t.Errorf("got failures %v", ev.Failures)
	}
	if ev.Reset(); len(ev.Failures) != 0 {
		t.Error("Reset kept the failures")
	}
}

func TestLongChains(t *testing.T) {
	tab := readTable(t, "n integer | s text\n1999 | a")
	repeat := func(format, separator string, count int) string {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, separator)
	}
	for _, c := range [][2]string{
		{repeat("n = %d", " or ", 2000), "true"},
		{repeat("n * %d", " + ", 2000), "3996001000"},
		{"length(" + repeat("s || '%04d'", " || ", 2000) + ")", "10000"},
		{"case " + repeat("when n = %d then %[1]d", " ", 2000) + " end", "1999"},
		{"case n " + repeat("when %d then %[1]d", " ", 2000) + " end", "1999"},
		{"n in (" + repeat("%d", ", ", 50_000) + ")", "true"},
		{"coalesce(n, 1 / 0 + " + repeat("%d", " + ", 9000) + ")", "1999.000000"},
		{strings.Repeat("case ", 199) + "n" + strings.Repeat(" when 1 then 1 when 2 then 2 else 3 end", 199), "3"},
		{"lpad(s, 5000, s) like '" + strings.Repeat("%a_", 50) + "b'", "false"},
	} {
		var ev Evaluator
		if got := outcomes(&ev, tab.must(t, c[0]), tab.input(), onlyRow)[0]; got != c[1] {
			t.Errorf("%.40s…: got %s, want %s", c[0], got, c[1])
		}
		if strings.Contains(c[0], "+") && len(ev.vectors) > 8 {
			t.Errorf("%.40s…: a chain took %d vectors", c[0], len(ev.vectors))
		}
	}
}

func TestLimits(t *testing.T) {
	tab := readTable(t, "s text\na")
	for _, c := range [][2]string{
		{strings.Repeat("(", 100_000), "nested more than 200 deep"},
		{strings.Repeat("not ", 100_000), "nested more than 200 deep"},
		{strings.Repeat("- ", 100_000), "nested more than 200 deep"},
		{strings.Repeat("position(", 100_000), "nested more than 200 deep"},
		{"1" + strings.Repeat("+1", 100_000), "chains more than 10000"},
		{"s" + strings.Repeat("::text", 100_000), "chains more than 10000"},
		{strings.Repeat(" ", maxSource) + "1", "the limit is 1048576"},
	} {
		if _, err := Parse(c[0]); err == nil || !strings.Contains(err.Problem, c[1]) {
			t.Errorf("%.20s…: got %v, want %s", c[0], err, c[1])
		}
	}
	const long = "lpad(s, 1000, s)"
	for _, src := range []string{
		"replace(" + long + ", s, lpad(s, 2000))",
		"regexp_replace(" + long + ", 'a', lpad('', 2000), 'g')",
		long + strings.Repeat(" || "+long, 1100),
	} {
		var ev Evaluator
		if got := outcomes(&ev, tab.must(t, src), tab.input(), onlyRow)[0]; got != failedRow {
			t.Errorf("%.40s…: made %d bytes", src, len(got))
		}
	}
}

func TestManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, f := range functions {
		want := "`" + name + "`"
		if name == f.name() {
			want = "`" + f.usage + "`"
		}
		if !strings.Contains(string(manual), want) {
			t.Errorf("the manual lacks %s", want)
		}
	}
	for _, d := range directives {
		if !strings.Contains(string(manual), "`"+d.code+"`") {
			t.Errorf("the manual lacks %s", d.code)
		}
	}
}
