package provider

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/statement"
)

var payPal = &statement.Format{
	Name: "paypal", Headed: true, Parse: parsePayPal,
	Columns: own("time:timestamp type status invoice_id related_id counterparty email balance:money"),
}

// payPalTable has the headings in English, Spanish, German, French, Italian, Dutch and Portuguese.
var payPalTable = layout{
	kind: "a PayPal activity report or statement",
	texts: []string{
		"Time|Hora|Uhrzeit|Heure|Ora|Tijd",
		"Time Zone|Zona horaria|Zeitzone|Fuseau horaire|Fuso orario|Tijdzone|Fuso horário",
		"Type|Tipo|Typ|Description|Descripción|Beschreibung|Descrizione|Omschrijving|Descrição",
		"Status|Estado|État|Stato",
		"Currency|Divisa|Währung|Devise|Valuta|Moeda",
		"Transaction ID|Id. de transacción|Transaktionscode|Numéro de transaction|Codice transazione|Transactiereferentie|ID da transação",
		"Invoice ID|Invoice Number|Id. de factura|Número de factura|Rechnungsnummer|Numéro de facture|Factuurnummer",
		"Reference Txn ID|Id. de referencia de trans.|Zugehöriger Transaktionscode|Numéro de la transaction de référence",
		"Name|Nombre|Nom|Nome|Naam",
		"From Email Address|Correo electrónico del remitente|Absender E-Mail-Adresse",
		"Balance Impact|Auswirkung auf Guthaben|Impact sur le solde|Repercusiones en el saldo",
	},
	amounts: []string{
		"Gross|Bruto|Brutto|Brut|Avant commission|Lordo", "Fee|Comisión|Tarifa|Gebühr|Entgelt|Commission|Frais|Tariffa|Kosten",
		"Net|Neto|Netto|Líquido", "Balance|Saldo|Guthaben|Solde",
	},
	times:    []string{"Date|Fecha|Datum|Data"},
	required: []string{"Date", "Currency", "Gross", "Net", "Transaction ID"},
}

var payPalUndone = []string{"denied", "failed", "refused", "canceled", "cancelled", "voided", "expired"}

func parsePayPal(in *statement.Input, out statement.Output) error {
	t, err := payPalTable.open(in, out)
	if err != nil {
		return err
	}
	// Only in English may the month come first.
	if !strings.EqualFold(t.headings[t.columns["Gross"].index], "Gross") {
		t.usualOrder = cell.DMY
	}
	var balances running
	err = t.each(func() error {
		if strings.EqualFold(t.text("Balance Impact"), "Memo") && t.isSound() {
			out.Skip(t.Line, "a memo")
			return nil
		}
		if status := strings.ToLower(t.text("Status")); !t.has("Balance") && !t.has("Balance Impact") && slices.Contains(payPalUndone, status) {
			out.Warn(statement.Fault(t.Line, "export it with Balance Impact, or drop such rows by their status", "this row is %s, and may have moved no money", status))
		}
		gross, fee, net := t.mustMoney("Gross"), t.money("Fee"), t.mustMoney("Net")
		currency, balance := strings.ToUpper(t.text("Currency")), t.optionalMoney("Balance")
		at := t.moment("Date", t.text("Time"), t.zone(t.text("Time Zone")))
		if t.has("Fee") && t.isSound() && net != gross.Add(fee) {
			err := out.Disagree(statement.Fault(t.Line, statement.AskAgain, "the net is %v, but the gross and the fee come to %v", net, gross.Add(fee)))
			if err != nil {
				return err
			}
		}
		balances.add(t, "Balance", at, currency, net)
		return t.emit(&statement.Row{
			Date: at, Amount: gross, Fee: net.Sub(gross), Currency: currency, Reference: t.text("Transaction ID"),
			Own: []string{
				at, t.text("Type"), t.text("Status"), t.text("Invoice ID"), t.text("Reference Txn ID"), t.text("Name"), t.text("From Email Address"), balance,
			},
		})
	})
	if err != nil {
		return err
	}
	return balances.check(out, "")
}
