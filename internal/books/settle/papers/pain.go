package papers

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/party"
	"github.com/tieout/tieout/internal/column"
)

// The versions of pain.001.
const (
	Pain09 = "001.001.09"
	Pain03 = "001.001.03"
)

// pain writes one debtor's credit transfers. The schema fixes the order of the elements.
type pain struct {
	*Summary
	content *ledger.Content
	version string
	xml     *xml.Encoder
	err     error
}

// batch is payments from one account, under one scheme.
type batch struct {
	currency string
	sepa     bool
	payments []int
}

func writePain(w io.Writer, version string, s *Summary, c *ledger.Content, payments []int) error {
	var batches []*batch
	for _, i := range payments {
		p := &s.Payments[i]
		sepa := p.Currency == "EUR" && p.FromAccount.InSEPA() && p.ToAccount.InSEPA() && c.Payments[i].Amount.Cmp(money.Of(sepaCents)) <= 0
		at := slices.IndexFunc(batches, func(b *batch) bool { return b.currency == p.Currency && b.sepa == sepa })
		if at < 0 {
			at, batches = len(batches), append(batches, &batch{currency: p.Currency, sepa: sepa})
		}
		batches[at].payments = append(batches[at].payments, i)
	}
	p := &pain{Summary: s, content: c, version: version, xml: xml.NewEncoder(w)}
	p.xml.Indent("", "  ")
	_, p.err = io.WriteString(w, xml.Header)
	p.within("Document", func() {
		p.within("CstmrCdtTrfInitn", func() {
			p.within("GrpHdr", func() {
				p.text("MsgId", s.bankID('M', payments[0]))
				p.text("CreDtTm", s.DecidedAt)
				p.controls(payments)
				p.text("InitgPty/Nm", shorten(nameOf(c, s.Payments[payments[0]].From), sepaName))
			})
			for _, b := range batches {
				p.within("PmtInf", func() { p.batch(b) })
			}
		})
	}, xml.Attr{Name: xml.Name{Local: "xmlns"}, Value: "urn:iso:std:iso:20022:tech:xsd:pain." + version})
	if p.err == nil {
		p.err = p.xml.Close()
	}
	if p.err == nil {
		_, p.err = io.WriteString(w, "\n")
	}
	return p.err
}

// sepaCents is the most that one SEPA transfer carries.
const sepaCents = 999_999_999_99

// Lengths in characters.
const (
	sepaName    = 70
	longestText = 140
)

func (p *pain) batch(b *batch) {
	first := &p.Payments[b.payments[0]]
	p.text("PmtInfId", p.bankID('B', b.payments[0]))
	p.text("PmtMtd", "TRF")
	if p.controls(b.payments); b.sepa {
		p.text("PmtTpInf/SvcLvl/Cd", "SEPA")
	}
	p.text(p.pick("ReqdExctnDt/Dt", "ReqdExctnDt"), p.PayOn)
	p.party("Dbtr", first.From, b.sepa)
	p.account("DbtrAcct", first.FromAccount)
	if p.agent("DbtrAgt", first.FromAccount); b.sepa {
		p.text("ChrgBr", "SLEV")
	}
	for _, i := range b.payments {
		t := &p.Payments[i]
		p.within("CdtTrfTxInf", func() {
			p.text("PmtId/EndToEndId", t.EndToEndID)
			p.text("Amt/InstdAmt", t.Amount, xml.Attr{Name: xml.Name{Local: "Ccy"}, Value: t.Currency})
			if t.ToAccount.BIC != "" || t.ToAccount.ClearingCode != "" {
				p.agent("CdtrAgt", t.ToAccount)
			}
			p.party("Cdtr", t.To, b.sepa)
			p.account("CdtrAcct", t.ToAccount)
			p.text("RmtInf/Ustrd", p.remittance())
		})
	}
}

func (r *Record) remittance() string {
	return shorten(fmt.Sprintf("Settlement %d through %s, %s", r.ID, r.Through, r.Name), longestText)
}

// controls adds the count and the sum of some payments. The standard adds their figures whatever the currencies.
func (p *pain) controls(payments []int) {
	digits := 0
	for _, i := range payments {
		digits = max(digits, money.Digits(p.Payments[i].Currency))
	}
	var sum money.Amount
	for _, i := range payments {
		n, _ := column.Int128(p.content.Payments[i].Amount).Shift(digits - money.Digits(p.Payments[i].Currency)) // it has MostDigits
		sum = sum.Add(money.Amount(n))
	}
	if p.text("NbOfTxs", fmt.Sprint(len(payments))); sum.Fits() { // the sum is optional, and no longer than an amount
		p.text("CtrlSum", string(sum.Append(nil, digits)))
	}
}

func (p *pain) party(element, id string, sepa bool) {
	longest := longestText
	if sepa {
		longest = sepaName
	}
	p.within(element, func() {
		p.text("Nm", shorten(nameOf(p.content, id), longest))
		if who := p.content.Parties[id]; who.Town != "" || who.Country != "" {
			p.within("PstlAdr", func() {
				p.text("TwnNm", who.Town)
				p.text("Ctry", who.Country)
			})
		}
	})
}

func (p *pain) account(element string, a party.Account) {
	p.text(element+"/Id/IBAN", a.IBAN)
	p.text(element+"/Id/Othr/Id", a.Number)
}

func (p *pain) agent(element string, a party.Account) {
	p.within(element+"/FinInstnId", func() {
		if p.text(p.pick("BICFI", "BIC"), a.BIC); a.ClearingCode != "" {
			p.within("ClrSysMmbId", func() {
				p.text("ClrSysId/Cd", a.ClearingSystem)
				p.text("MmbId", a.ClearingCode)
			})
		} else if a.BIC == "" {
			p.text("Othr/Id", "NOTPROVIDED") // the bank follows from the IBAN
		}
	})
}

func (p *pain) pick(in09, in03 string) string {
	if p.version == Pain03 {
		return in03
	}
	return in09
}

// within wraps what fill writes in a path of elements. The attributes go on the last.
func (p *pain) within(path string, fill func(), attributes ...xml.Attr) {
	name, rest, nested := strings.Cut(path, "/")
	start := xml.StartElement{Name: xml.Name{Local: name}}
	if nested {
		p.token(start)
		p.within(rest, fill, attributes...)
	} else {
		start.Attr = attributes
		p.token(start)
		fill()
	}
	p.token(start.End())
}

// text adds nothing for "".
func (p *pain) text(path, text string, attributes ...xml.Attr) {
	if text != "" {
		p.within(path, func() { p.token(xml.CharData(text)) }, attributes...)
	}
}

func (p *pain) token(t xml.Token) {
	if p.err == nil {
		p.err = p.xml.EncodeToken(t)
	}
}

func shorten(text string, characters int) string {
	runes := []rune(text)
	return string(runes[:min(len(runes), characters)])
}
