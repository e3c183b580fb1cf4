package verify_test

import (
	"fmt"
	"strings"
	"testing"
)

// A merged row of this size is parked in scratch, and such groups could not be compared pair by pair.
func TestLargeRowsAndGroups(t *testing.T) {
	t.Parallel()
	const rows = 4000
	j := job{T: t, dir: t.TempDir()}
	j.write("plan.yaml", `sides:
  shop: {from: shop.csv, fields: {id: text, batch: text, due: integer, day: integer}, amount: due, clean: [sum due by id]}
  bank: {from: bank.csv, fields: {batch: text, paid: integer, day: integer}, amount: paid}
match:
  - shape: many-to-many
    where: [shop.batch = bank.batch, sum(shop.due) = sum(bank.paid), bank.day - shop.day between 0 and 2]
`)
	var shop, bank strings.Builder
	shop.WriteString("id,batch,due,day\n")
	bank.WriteString("batch,paid,day\nshort,1,1\n")
	for i := range rows {
		fmt.Fprintf(&shop, "%d,paid,1,%d\nmerged,paid,1,1\nalso merged,short,1,1\n", i, 1-i/(rows-1))
		fmt.Fprintf(&bank, "paid,2,%d\n", 1+i/(rows-1))
	}
	j.write("shop.csv", shop.String())
	j.write("bank.csv", bank.String())
	if s := j.run(); s.Sides["shop"].Matched != 2*rows || s.Breaks() != 2 {
		t.Fatalf("%+v", s.Sides["shop"])
	}
	j.finds("")

	undo := j.edit("out/matches.csv", " 6000 ", " ")
	j.reseal(nil)
	j.finds("shop.csv:6000: record 6000 of shop is not among")
	undo()

	j.edit("plan.yaml", "0 and 2", "0 and 1")
	j.reseal(nil)
	j.finds(fmt.Sprintf(`(shop %d has "0", and bank %d has "2")`, 3*rows-1, rows+2))
}
