package bank

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
)

// camtEntry is what is known of the open entry's details.
type camtEntry struct {
	count   int
	details []camtDetail // all of them if it may be split, and otherwise the first
}

type camtDetail struct {
	line                        int64
	amount, currency, indicator string
	endToEnd, banks, creditors  string
	text                        string
	debtor, creditor            camtParty
}

type camtParty struct{ name, account string }

func (r *camtReader) detail(e *element) error {
	if r.entry.count++; r.entry.count > 1 && !r.split {
		return nil
	}
	if r.entry.count > mostDetails {
		return statement.Fault(e.line, "take batches: split off this side", "this entry has more than the limit of %d details", mostDetails)
	}
	party := func(role string) camtParty {
		role = "RltdPties/" + role
		return camtParty{e.first(role+"/Nm", role+"/Pty/Nm"), e.first(role+"Acct/Id/IBAN", role+"Acct/Id/Othr/Id")}
	}
	r.entry.details = append(r.entry.details, camtDetail{
		line: e.line, amount: e.first("Amt", "AmtDtls/TxAmt/Amt"), currency: e.first("Amt@", "AmtDtls/TxAmt/Amt@"), indicator: e.leaves["CdtDbtInd"],
		endToEnd: e.leaves["Refs/EndToEndId"], banks: e.leaves["Refs/AcctSvcrRef"], creditors: e.leaves["RmtInf/Strd/CdtrRefInf/Ref"],
		text: e.first("RmtInf/Ustrd", "RmtInf/Strd/AddtlRmtInf", "AddtlTxInf"), debtor: party("Dbtr"), creditor: party("Cdtr"),
	})
	return nil
}

// book turns an entry into rows. Its own amount is what hit the account, whatever its details say.
func (r *camtReader) book(e *element) error {
	written, indicator, currency := e.leaves["Amt"], e.leaves["CdtDbtInd"], cmp.Or(e.leaves["Amt@"], r.report.leaves["Acct/Ccy"])
	amount, ok := signed(written, indicator)
	r.tally.entries++
	switch {
	case !ok:
		value := strings.TrimSpace(written + " " + indicator)
		return r.out.Bad(statement.Unreadable(e.line, "the entry's amount", value, "is not an unsigned Amt with CRDT or DBIT", value))
	case indicator == "DBIT":
		r.tally.debits = r.tally.debits.Sub(amount)
	default:
		r.tally.credits = r.tally.credits.Add(amount)
	}
	if slices.Contains([]string{"PDNG", "INFO", "FUTR"}, e.first("Sts", "Sts/Cd")) {
		r.out.Skip(e.line, "an entry that is not booked")
		return nil
	}
	r.tally.booked.Add(amount)
	if parts := r.parts(indicator, currency, amount); parts != nil {
		for i, d := range r.entry.details {
			if err := r.row(e, d.line, parts[i], currency, d); err != nil {
				return err
			}
		}
		return nil
	}
	whole := camtDetail{endToEnd: e.leaves["NtryDtls/Btch/PmtInfId"]}
	if r.entry.count == 1 {
		whole = r.entry.details[0]
	}
	return r.row(e, e.line, amount, currency, whole)
}

// parts returns the amounts of the details, if the entry is to be split and they add up to it.
func (r *camtReader) parts(indicator, currency string, total statement.Money) (parts []statement.Money) {
	for _, d := range r.entry.details {
		part, ok := signed(d.amount, cmp.Or(d.indicator, indicator))
		if !ok || d.currency != currency {
			return nil
		}
		parts, total = append(parts, part), total.Sub(part)
	}
	if len(parts) < 2 || total != (statement.Money{}) {
		return nil
	}
	return parts
}

func (r *camtReader) row(e *element, line int64, amount statement.Money, currency string, d camtDetail) error {
	// A reversal keeps the roles of the payment that it reverses.
	other := d.debtor
	if isDebit := cmp.Or(d.indicator, e.leaves["CdtDbtInd"]) == "DBIT"; isDebit != (e.leaves["RvslInd"] == "true") {
		other = d.creditor
	}
	kind := e.leaves["BkTxCd/Prtry/Cd"]
	if domain := e.leaves["BkTxCd/Domn/Cd"]; domain != "" {
		kind = domain + "/" + e.leaves["BkTxCd/Domn/Fmly/Cd"] + "/" + e.leaves["BkTxCd/Domn/Fmly/SubFmlyCd"]
	}
	valued := camtDate(e, "ValDt")
	return r.out.Row(&statement.Row{
		Line: line, Date: cmp.Or(camtDate(e, "BookgDt"), valued), Amount: amount, Currency: strings.ToUpper(currency),
		Reference: reference(d.endToEnd), Account: r.account(),
		Own: []string{
			valued, kind, reference(cmp.Or(d.banks, e.leaves["AcctSvcrRef"])), reference(d.creditors), reference(e.leaves["NtryDtls/Btch/PmtInfId"]),
			other.name, other.account, cmp.Or(d.text, e.leaves["AddtlNtryInf"]), r.report.leaves["Id"],
		},
	})
}

// camtDate drops the offset that XML lets a bare date have.
func camtDate(e *element, name string) string {
	if day := e.leaves[name+"/Dt"]; day != "" {
		return day[:min(len(day), len("2026-01-31"))]
	}
	return e.leaves[name+"/DtTm"]
}
