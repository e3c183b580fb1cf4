package propose

import (
	"fmt"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
)

func TestCarriedRowsAreClearedAndHeldOnesAreNot(t *testing.T) {
	for _, rules := range []string{"", "optional when detail = 'maybe'"} { // with which the sides are read again
		b := newBooks(4)
		b.pairs(14, func(_, e *entry) { e.cents -= 1500 })
		shop := &b.carry[plan.Left]
		for i, e := range b.sides[plan.Left][:6] {
			amount := column.AppendNumber(nil, column.Int(e.cents), 2)
			shop.Carried = append(shop.Carried, fmt.Sprintf("K%d|%s|%s|%s|%s|%s|%s|%s", i, e.ref, e.name, e.account, e.memo, e.currency, amount, e.day.Format(time.DateOnly)))
		}
		b.sides[plan.Left], shop.Held = b.sides[plan.Left][6:], []int64{2, 3}
		spare := b.sale()
		spare.memo = "maybe"
		b.add(plan.Left, spare)
		if got := outlined(b.advise(t, rules, usual)); got != "fee 24; Decisions in the books hold 2 breaks out of every pass." {
			t.Errorf("with the rules %q, got %s", rules, got)
		}
	}
}
