package proof

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
)

func TestTheEarliestErrorIsReported(t *testing.T) {
	t.Parallel()
	const (
		badCell  = "k,oops,1"
		longRow  = "k,1,1,1"
		noAmount = "k,,1"
		zero     = "k,1,0"
		divide   = "clean: [set each = n / q]"
	)
	// lines writes a file of 2000 lines. From the line after the last of the
	// faults, every line is faulty too, so that other workers find one sooner.
	lines := func(faults map[int]string, then string) string {
		var b strings.Builder
		b.WriteString("k,n,q\n")
		for line := 2; line <= 2000; line++ {
			if fault, ok := faults[line]; ok {
				delete(faults, line)
				fmt.Fprintln(&b, fault)
			} else if len(faults) == 0 && then != "" {
				fmt.Fprintln(&b, then)
			} else {
				fmt.Fprintf(&b, "k%d,1,1\n", line)
			}
		}
		return b.String()
	}
	type at = map[int]string
	good := lines(nil, "")
	for name, c := range map[string]struct{ setting, first, second, bank, want string }{
		"a cell before cells":           {"", lines(at{700: badCell}, badCell), good, good, "1.csv:700"},
		"a long row before cells":       {"", lines(at{700: longRow}, badCell), good, good, "1.csv:700"},
		"a cell before long rows":       {"", lines(at{700: badCell}, longRow), good, good, "1.csv:700"},
		"a null amount before cells":    {"", lines(at{700: noAmount}, badCell), good, good, "1.csv:700"},
		"a cell before null amounts":    {"", lines(at{700: badCell}, noAmount), good, good, "1.csv:700"},
		"a cell before an open quote":   {"", lines(at{700: badCell, 701: `"k,1,1`}, ""), good, good, "1.csv:700"},
		"a division before cells":       {divide, lines(at{700: zero}, badCell), good, good, "1.csv:700"},
		"a cell before divisions":       {divide, lines(at{700: badCell}, zero), good, good, "1.csv:700"},
		"a later rule on an early row":  {"clean: [set a = 1 / n, set b = 1 / q]", lines(at{700: zero}, "k,0,1"), good, good, "1.csv:700"},
		"a division after a sum":        {`clean: ["sum n by k, q", set each = n / q]`, lines(at{700: zero, 701: "a,1,0", 702: "b,1,0", 703: "c,1,0"}, ""), good, good, "1.csv:700"},
		"a null amount entering a sum":  {"clean: [sum n by k]", lines(at{700: noAmount}, badCell), good, good, "1.csv:700"},
		"a null amount after a dedupe":  {"clean: [dedupe by k]", lines(at{700: noAmount}, badCell), good, good, "1.csv:700"},
		"the first file":                {"", lines(at{2000: badCell}, ""), lines(nil, badCell), good, "1.csv:2000"},
		"the left side":                 {"", good, lines(at{2000: badCell}, ""), lines(nil, badCell), "2.csv:2000"},
		"the first reject too many":     {"max_rejects: 2", lines(at{5: badCell, 600: noAmount, 1400: longRow}, badCell), good, good, "1.csv:1400"},
		"rejects add up over the files": {"max_rejects: 2", lines(at{5: badCell, 600: badCell}, ""), lines(at{900: badCell}, noAmount), good, "2.csv:900"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := load(t, fmt.Sprintf(`
sides:
  shop:
    from: [1.csv, 2.csv]
    fields: {k: text, n: decimal(2), q: integer}
    amount: n
    %s
  bank: {from: bank.csv, fields: {k: text, n: decimal(2)}}
match: [where: shop.k = bank.k]
`, c.setting), map[string]string{"1.csv": c.first, "2.csv": c.second, "bank.csv": c.bank})
			settings := []engine.Options{plain}
			for _, workers := range []int{2, 5} {
				for _, block := range []int{64, 1000, 7000} {
					settings = append(settings, engine.Options{Workers: workers, Memory: roomy, Tuning: engine.Tuning{BlockSize: block, Partitions: workers}})
				}
			}
			f := mendable(t, runAlike(t, p, settings...).err)
			if got := fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line); got != c.want {
				t.Errorf("want the error at %s, got %v", c.want, f)
			}
		})
	}
}

// Passes share partitions or not by the size of the budget, which must not show.
func TestTheEarliestPassToFailIsReported(t *testing.T) {
	t.Parallel()
	p := load(t, `
sides:
  shop: {from: rows.csv, fields: &f {c: text, a: integer, b: integer}}
  bank: {from: one.csv, fields: *f}
match:
  - where: [shop.c = bank.c, 1 / shop.a = bank.a]
  - where: [shop.c = bank.c, 1 / shop.b = bank.b]
`, map[string]string{"rows.csv": "c,a,b\nx,1,0\n" + strings.Repeat("x,2,2\n", 200) + "x,0,1\n", "one.csv": "c,a,b\nx,5,5\n"})
	apart := engine.Options{Workers: 2, Memory: roomy, Tuning: engine.Tuning{Partitions: 16, SortBytes: 500}}
	if f := mendable(t, runAlike(t, p, plain, apart).err); f.Line != 203 {
		t.Errorf("want the error at line 203, got %v", f)
	}
}
