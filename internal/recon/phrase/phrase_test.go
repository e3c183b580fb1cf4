package phrase

import (
	"fmt"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
)

func fieldsOf(sides ...string) (all Fields) {
	for _, side := range sides {
		all = append(all, Field{side, "paid", "decimal(2)"}, Field{side, "fee", "decimal(2)"}, Field{side, "Order no", "text"}, Field{side, "at", "timestamp"})
	}
	return all
}

func TestEveryKindStartsAsASoundPlanAndIsReadBack(t *testing.T) {
	check := func(kinds []*Kind, all Fields, v Values, frame string) {
		text := all.Write(kinds, v, "")
		read := all.Read(kinds, text, nil)
		if read.Get("kind") != v.Get("kind") || all.Write(kinds, read, "") != text {
			t.Errorf("%v is written %s, which is read as %v", v, text, read)
		}
		const side = "{from: a.csv, fields: {paid: decimal(2), fee: decimal(2), Order no: text, at: timestamp}"
		p, err := plan.Parse("plan.yaml", fmt.Appendf(nil, "sides:\n  b: "+side+"}\n  a: "+side+frame, text), plan.Args{})
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if k := p.Passes[0].Where[0].Kind; k == plan.General {
			t.Errorf("%s cannot be looked up", text)
		}
	}
	const rule = ", clean: [%q]}\nmatch: {where: a.paid = b.paid}"
	for _, k := range Rules[:len(Rules)-1] {
		check(Rules, fieldsOf(""), Values{"kind": {k.ID}}, rule)
	}
	for _, k := range Tests[:len(Tests)-1] {
		check(Rules, fieldsOf(""), Values{"kind": {"drop"}, "test.kind": {k.ID}, "test.value": {"it's #1"}}, rule)
	}
	for _, k := range Conditions[:len(Conditions)-1] {
		shape := map[string]string{"many_to_one": "many-to-one, subset: 3", "one_to_many": "one-to-many, subset: 3"}[k.ID]
		if shape == "" {
			shape = "one-to-one"
		}
		check(Conditions, fieldsOf("b", "a"), Values{"kind": {k.ID}}, "}\nmatch: {where: %q, shape: "+shape+"}")
	}
}

func TestWhatHasMoreThanAKindsFormStaysAnExpression(t *testing.T) {
	for _, text := range []string{"a.paid = b.paid + 1", "a.paid = b.paid or a.fee = b.fee", "a.paid = null", "abs(a.paid - b.paid) <= abs(b.fee) * 1 / 100", "a.at - b.at between 1 and 2"} {
		if v := fieldsOf("a", "b").Read(Conditions, text, nil); v.Get("code") != text {
			t.Errorf("%s is read as %v", text, v)
		}
	}
}

func TestRenameLeavesStringsFunctionsAndOtherSides(t *testing.T) {
	got := Rename("set date = cast(date(date) as date) when b.date > date '2026-01-01' and x = 'date' and a.date < :date", true, func(f Field) Field {
		if f.Name == "date" && f.Side != "b" {
			f.Name = "Day 1"
		}
		return f
	})
	if want := `set "Day 1" = cast(date("Day 1") as date) when b.date > date '2026-01-01' and x = 'date' and a."Day 1" < :date`; got != want {
		t.Errorf("got %s", got)
	}
}
