package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/expr"
)

func describeKeeping(b *strings.Builder, p *Plan) {
	if k := &p.Keeping; k.Partition != "" {
		fmt.Fprintf(b, "partition %s, reading %s\n", k.Partition, location.Masked(p.Sides[Right].Sources[0].Path))
	}
	if day, err := column.ParseDate(p.Args.Date); err == nil {
		fmt.Fprintf(b, "due on %s\n", column.Value{Number: column.Int(p.Keeping.Due(day))}.Append(nil, column.Type{Kind: column.Date}))
	}
	for side, rules := range p.Keeping.Rules {
		for _, r := range rules {
			action := "write off"
			if r.Assign != nil {
				action = "assign " + r.Assign.String()
			}
			fmt.Fprintf(b, "%s, line %d, %s:\n  %s when %s\n", p.Sides[side].Name, r.Place.Line, r.Text, action, r.When)
		}
	}
}

func TestRulesPickTheirBreaks(t *testing.T) {
	// Each break is its fields age and paid, then its own age and whether it is pending.
	breaks := [][4]int64{{9, 5, 0, 1}, {9, 5, 1, 0}, {0, -5, 3, 0}, {0, 6, 3, 0}, {0, -6, 1, 0}}
	var fields, facts column.Batch
	fields.Shape(len(breaks), 2)
	facts.Shape(len(breaks), len(FactTypes))
	fields.Cols[0].Reset(column.Type{Kind: column.Integer}, len(breaks))
	fields.Cols[1].Reset(column.DecimalType(2), len(breaks))
	for fact, typ := range FactTypes {
		facts.Cols[fact].Reset(typ, len(breaks))
	}
	for i, b := range breaks {
		fields.Cols[0].Ints[i], fields.Cols[1].Ints[i] = b[0], b[1]
		facts.Cols[FactAge].Ints[i], facts.Cols[FactPending].Ints[i], facts.Cols[FactReason].Texts[i] = b[2], b[3], "no_counterpart"
	}
	for rule, want := range map[string][]int32{
		"{write_off: 0.05}":                                {1, 2},
		"{write_off: 0.059, when: amount > 0}":             {2},
		"{write_off: 1, when: reason <> 'no_counterpart'}": nil,
		"{assign: a}":                      {0, 1, 2, 3, 4},
		"{assign: a, when: age > 2}":       {0, 1},
		"{assign: a, when: break.age > 2}": {2, 3},
		"{assign: a, when: pending and side = 'r' and currency = 'EUR'}": {0},
	} {
		p, err := Parse("plan.yaml", []byte(`
sides:
  l: {from: l.csv, fields: {paid: decimal(2)}}
  r: {from: r.csv, fields: {age: integer, paid: decimal(2)}, amount: -paid, currency: 'EUR'}
match: {where: l.paid = r.paid}
breaks: `+rule), Args{})
		if err != nil {
			t.Fatal(err)
		}
		var eval expr.Evaluator
		if got := eval.Filter(p.Keeping.Rules[Right][0].When, expr.Input{&facts, &fields}, column.AllRows(nil, len(breaks))); !slices.Equal(got, want) {
			t.Errorf("%s picks %v, not %v", rule, got, want)
		}
	}
}

func TestAQueryGetsThePartition(t *testing.T) {
	p, err := Parse("plan.yaml", []byte(strings.Replace(opening, "r.csv", "r.db\n    query: select * from t where p = :partition order by 1", 1)), Args{Partition: "js"})
	if err != nil || p.Args.Set["partition"] != "js" {
		t.Errorf("got the values %v and %v", p.Args.Set, err)
	}
}

func TestCasesNeedThePartitionOnlyIfARuleReadsIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan.yaml")
	for rule, want := range map[string]string{"ref is null": "[least province] []", "ref = :partition": "[least province] [province]"} {
		text := strings.Replace(opening, "r.csv", "r/{partition}.csv", 1) + "    clean: drop when " + rule +
			"\npartition: '{province}/icbc'\nbreaks: {assign: a, when: 'n > :least'}\n"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if all, forRules, _ := (Trial{Path: path}).Needs(); fmt.Sprint(all, forRules) != want {
			t.Errorf("with %s, it needs %v, and %v for its rules", rule, all, forRules)
		}
	}
}
