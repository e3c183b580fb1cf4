package provider

import (
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/statement"
)

var adyen = &statement.Format{
	Name: "adyen", Headed: true, Parse: parseAdyen,
	Columns: own("time:timestamp type psp_reference modification_reference gross:money gross_currency payment_method batch"),
}

var adyenFees = []string{"Commission (NC)", "Markup (NC)", "Scheme Fees (NC)", "Interchange (NC)"}

var adyenTable = layout{
	kind: "an Adyen settlement details report",
	texts: []string{
		"Merchant Account", "Psp Reference", "Merchant Reference", "Payment Method", "TimeZone", "Type",
		"Modification Reference", "Gross Currency", "Net Currency", "Batch Number",
	},
	amounts:  append([]string{"Gross Debit (GC)", "Gross Credit (GC)", "Net Debit (NC)", "Net Credit (NC)"}, adyenFees...),
	times:    []string{"Creation Date"},
	required: []string{"Psp Reference", "Type", "Net Currency", "Net Debit (NC)", "Net Credit (NC)"},
}

type adyenBatch struct {
	name     string
	lastLine int64
	net      statement.Money
	isClosed bool // it has a payout
}

func parseAdyen(in *statement.Input, out statement.Output) error {
	t, err := adyenTable.open(in, out)
	if err != nil {
		return err
	}
	var batches []*adyenBatch
	byKey := map[[3]string]*adyenBatch{}
	err = t.each(func() error {
		row := adyenRow(t)
		key := [3]string{row.Account, t.text("Batch Number"), strings.ToUpper(row.Currency)}
		b := byKey[key]
		if b == nil {
			b = &adyenBatch{name: "batch " + fault.Quote(key[1]) + " of " + fault.Quote(key[0]) + " in " + key[2]}
			byKey[key], batches = b, append(batches, b)
		}
		b.net, b.lastLine = b.net.Add(row.Amount).Add(row.Fee), t.Line
		b.isClosed = b.isClosed || strings.EqualFold(t.text("Type"), "MerchantPayout")
		return t.emit(row)
	})
	for _, b := range batches {
		switch {
		case err != nil || b.net.Sign() == 0:
		case b.isClosed:
			err = statement.CheckSum(out, b.lastLine, "the balance of "+b.name+" after its payout", statement.Money{}, b.net)
		default:
			out.Warn(statement.Fault(b.lastLine, "check that the report is whole", "%s has no payout, so nothing proves its rows complete", b.name))
		}
	}
	return err
}

// adyenRow takes the net as it stands. The gross is the amount only if it is in the same currency.
func adyenRow(t *table) *statement.Row {
	row := &statement.Row{
		Date:     t.moment("Creation Date", "", t.zone(t.text("TimeZone"))),
		Currency: t.text("Net Currency"), Reference: t.text("Merchant Reference"), Account: t.text("Merchant Account"),
	}
	net := t.money("Net Credit (NC)").Sub(t.money("Net Debit (NC)"))
	for _, name := range adyenFees {
		row.Fee = row.Fee.Sub(t.money(name))
	}
	row.Amount = net.Sub(row.Fee)
	grossText, grossCurrency := "", ""
	if t.text("Gross Credit (GC)")+t.text("Gross Debit (GC)") != "" {
		gross := t.money("Gross Credit (GC)").Sub(t.money("Gross Debit (GC)"))
		grossText, grossCurrency = gross.String(), strings.ToUpper(t.text("Gross Currency"))
		if strings.EqualFold(grossCurrency, row.Currency) {
			row.Amount, row.Fee = gross, net.Sub(gross)
		}
	}
	row.Own = []string{
		row.Date, t.text("Type"), t.text("Psp Reference"), t.text("Modification Reference"),
		grossText, grossCurrency, t.text("Payment Method"), t.text("Batch Number"),
	}
	return row
}
