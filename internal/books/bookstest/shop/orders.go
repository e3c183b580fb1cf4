package shop

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const ordersPlan = `name: orders
grace: 1
sides:
  shop: {from: shop.csv, fields: {number: text, customer: text, total: decimal(2), currency: text}, amount: total, currency: currency}
  bank: {from: bank.csv, fields: {reference: text, payer: text, paid: decimal(2), currency: text}, amount: paid, currency: currency}
match: [{name: exact, where: [shop.number = bank.reference, shop.total = bank.paid]}]
`

// Orders and Payments leave breaks of the kinds that people mend: a mistyped amount, a mistyped reference, a fee, a refund and a debt.
const (
	Orders = `A-1001,Baltic Foods,307.20,EUR
A-1002,Orion Travel,1250.00,EUR
A-1003,Harbor Textiles,4980.00,EUR
A-1004,Cedar Media,89.90,EUR
R-1004,=1+1 <b>Ltd</b>,-89.90,EUR
A-1005,上海恒通贸易,15200.00,USD
`
	Payments = `A-1001,BALTIC FOODS OU,370.20,EUR
A-1020,ORION TRAVEL,1250.00,EUR
TRF 88213,HARBOR TEXTILES LTD,4967.50,EUR
`
)

// RunOrders records a day of the plan orders, whose sides call their fields by different names.
func RunOrders(t testing.TB, s books.Session, day int, orders, payments string) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"plan.yaml": ordersPlan, "shop.csv": "number,customer,total,currency\n" + orders, "bank.csv": "reference,payer,paid,currency\n" + payments,
	} {
		bookstest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: Date(day)})
	bookstest.Must(t, err)
	_, err = daily.Record(t.Context(), s, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	bookstest.Must(t, err)
}
