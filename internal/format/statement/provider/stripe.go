package provider

import (
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/format/statement"
)

var stripe = &statement.Format{
	Name: "stripe", Headed: true, Parse: parseStripe,
	Columns: own("time:timestamp type source_id charge_id payment_intent_id payout_id refunded:money description"),
}

// stripeTable covers the itemized reports, and the dashboard's exports of payments and of the balance.
var stripeTable = layout{
	kind: "a Stripe report",
	texts: []string{
		"balance_transaction_id|id", "converted_currency|currency", "reporting_category|type", "status", "captured", "source_id|source",
		"charge_id", "payment_intent_id", "automatic_payout_id|transfer", "description", "connected_account",
	},
	amounts:  []string{"gross|converted_amount|amount", "fee", "net", "converted_amount_refunded|amount_refunded"},
	times:    []string{"created_utc|created (utc)|created date (utc)", "created"},
	required: []string{"balance_transaction_id|created_utc|created", "gross", "converted_currency", "fee|net"},
}

var stripeUnpaid = []string{"failed", "canceled", "blocked", "incomplete", "uncaptured", "processing"}

func isUnpaid(t *table) bool {
	status := strings.ToLower(t.text("status"))
	return slices.Contains(stripeUnpaid, status) || strings.HasPrefix(status, "requires_") || strings.EqualFold(t.text("captured"), "false")
}

func parseStripe(in *statement.Input, out statement.Output) error {
	t, err := stripeTable.open(in, out)
	if err != nil {
		return err
	}
	return t.each(func() error {
		if !t.has("net") && isUnpaid(t) && t.isSound() {
			out.Skip(t.Line, "a payment that did not succeed")
			return nil
		}
		row := statement.Row{
			Amount: t.mustMoney("gross"), Fee: t.money("fee").Neg(), Date: t.moment("created_utc", "", time.UTC),
			Currency: t.text("converted_currency"), Reference: t.text("balance_transaction_id"), Account: t.text("connected_account"),
		}
		if row.Date == "" {
			row.Date = t.moment("created", "", nil)
		}
		if t.has("net") {
			// The net is what reached the balance.
			net := t.mustMoney("net")
			if t.has("fee") && net != row.Amount.Add(row.Fee) && t.isSound() {
				out.Warn(statement.Fault(t.Line, "the difference is read as part of the fee, so check the row",
					"the net is %v, but the gross less the fee is %v", net, row.Amount.Add(row.Fee)))
			}
			row.Fee = net.Sub(row.Amount)
		}
		row.Own = []string{
			row.Date, t.text("reporting_category"), t.text("source_id"), t.text("charge_id"), t.text("payment_intent_id"),
			t.text("automatic_payout_id"), t.optionalMoney("converted_amount_refunded"), t.text("description"),
		}
		return t.emit(&row)
	})
}
