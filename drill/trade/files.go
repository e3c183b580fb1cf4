package trade

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// The plan's name, and that of its file.
const (
	PlanName = "sales"
	PlanFile = "plan.yaml"
)

// These are as the plan has them.
const (
	dustCents = 5
	graceDays = 2
)

const plan = `name: ` + PlanName + `
sides:
  shop:
    from: shop.csv
    fields: {ref: text, merchant: text, ccy: text, total: decimal(2)}
    amount: total
    currency: ccy
  bank:
    from: bank.csv
    fields: {ref: text, merchant: text, ccy: text, total: decimal(2)}
    amount: total
    currency: ccy
match:
  - where: [shop.ref = bank.ref, shop.ccy = bank.ccy, shop.total = bank.total]
grace: 2
breaks:
  - {write_off: 0.05, side: bank}
  - {assign: ann, side: shop}
`

// Write makes a folder with the plan and both sides' files.
func Write(dir string, rows []Row) error {
	const header = "ref,merchant,ccy,total\n"
	sides := map[string][]byte{Shop: []byte(header), Bank: []byte(header)}
	for _, r := range rows {
		sides[r.Side] = fmt.Appendf(sides[r.Side], "%s,%s,%s,%s\n", r.Ref, r.Merchant, r.Currency, r.Amount())
	}
	err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, PlanFile), []byte(plan), 0o644))
	for side, text := range sides {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, side+".csv"), text, 0o644))
	}
	return err
}
