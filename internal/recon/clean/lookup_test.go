package clean

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
)

// What lookups mean is tested against the reference matcher. This tests that they are made.
func TestARunOfRulesBecomesOneLookup(t *testing.T) {
	for _, rule := range []string{
		"set region = 'R%[1]d' when store = 'S%[1]d'",
		"set region = 'R%[1]d' when 'S%[1]d' = store or store in ('T%[1]d', 'U%[1]d')",
		"set region = 'R%[1]d' when left(store, 4) = 'S%[1]d'",
		"set store = 'S1%[1]d' when store = 'S%[1]d'",
		"set price = price + %[1]d when price > 0 and store = 'S%[1]d'",
		"set region = store when price = %[1]d",
		"drop when region = 'R' and store = 'S%[1]d'",
		"{when: store = 'S%[1]d', then: [set region = 'R%[1]d', set price = %[1]d]}",
	} {
		var text strings.Builder
		text.WriteString("match: [where: a.store = b.store]\nsides:\n  b: {from: b.csv, fields: {store: text}}\n" +
			"  a:\n    from: a.csv\n    fields: {store: text, region: text, price: decimal(2)}\n    clean:\n")
		for i := range 640 {
			fmt.Fprintf(&text, "      - "+rule+"\n", i)
		}
		p, err := plan.Parse("plan.yaml", []byte(text.String()), plan.Args{})
		if err != nil {
			t.Fatal(err)
		}
		ops := Compile(p.Sides[plan.Right]).Stages[0].ops
		if len(ops) != 1 || ops[0].kind != opLookup || len(ops[0].lookup.branches) < 640 {
			t.Errorf("%s: compiled to %d operations", rule, len(ops))
		}
	}
}
