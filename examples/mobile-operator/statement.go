package main

import (
	"fmt"
	"slices"
	"strings"
)

// cents is an amount in hundredths of a yuan.
type cents int64

func (c cents) String() string { return fmt.Sprintf("%d.%02d", c/100, c%100) }

// thousandths returns a part of an amount, with a half rounded up.
func (c cents) thousandths(n cents) cents { return (c*n + 500) / 1000 }

type credit struct {
	reference string
	amount    cents
}

// statement is one day of an account, which only ever receives money.
type statement struct {
	account, date string
	opening       cents
	credits       []credit
}

func (s statement) closing() cents {
	balance := s.opening
	for _, c := range s.credits {
		balance += c.amount
	}
	return balance
}

// bank is an invented one, with the format that it sends.
type bank struct {
	name, suffix string
	write        func(statement) string
}

var banks = []bank{{"alder", ".xml", camt053}, {"birch", ".sta", mt940}, {"cedar", ".csv", newestFirst}}

func camt053(s statement) string {
	var b strings.Builder
	b.WriteString(`<?xml version="1.0" encoding="UTF-8"?>` + "\n" + `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt>` + "\n")
	fmt.Fprintf(&b, "<GrpHdr><MsgId>%s-%s</MsgId><CreDtTm>%[2]sT23:58:00</CreDtTm></GrpHdr>\n", s.account, s.date)
	fmt.Fprintf(&b, "<Stmt><Id>%s</Id><CreDtTm>%[1]sT23:58:00</CreDtTm><Acct><Id><Othr><Id>%s</Id></Othr></Id></Acct>\n", s.date, s.account)
	const balance = `<Bal><Tp><CdOrPrtry><Cd>%s</Cd></CdOrPrtry></Tp><Amt Ccy="CNY">%v</Amt><CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>%s</Dt></Dt></Bal>` + "\n"
	fmt.Fprintf(&b, balance, "OPBD", s.opening, s.date)
	fmt.Fprintf(&b, balance, "CLBD", s.closing(), s.date)
	for _, c := range s.credits {
		fmt.Fprintf(&b, `<Ntry><Amt Ccy="CNY">%v</Amt><CdtDbtInd>CRDT</CdtDbtInd><Sts>BOOK</Sts><BookgDt><Dt>%s</Dt></BookgDt><BkTxCd/>`+
			"<NtryDtls><TxDtls><Refs><EndToEndId>%s</EndToEndId></Refs></TxDtls></NtryDtls></Ntry>\n", c.amount, s.date, c.reference)
	}
	return b.String() + "</Stmt></BkToCstmrStmt></Document>\n"
}

func mt940(s statement) string {
	day := strings.ReplaceAll(s.date, "-", "")[2:]
	comma := func(c cents) string { return strings.Replace(c.String(), ".", ",", 1) }
	var b strings.Builder
	fmt.Fprintf(&b, ":20:%s\n:25:%s\n:28C:%s\n:60F:C%[1]sCNY%[4]s\n", day, s.account, day[2:], comma(s.opening))
	for _, c := range s.credits {
		fmt.Fprintf(&b, ":61:%sC%sNTRF%s\n", day, comma(c.amount), c.reference)
	}
	fmt.Fprintf(&b, ":62F:C%sCNY%s\n-\n", day, comma(s.closing()))
	return b.String()
}

// newestFirst writes a table with a running balance, as online banking exports it.
func newestFirst(s statement) string {
	var b strings.Builder
	b.WriteString("Account,Date,Reference,Amount,Currency,Balance\n")
	balance := s.closing()
	for _, c := range slices.Backward(s.credits) {
		fmt.Fprintf(&b, "%s,%s,%s,%v,CNY,%v\n", s.account, s.date, c.reference, c.amount, balance)
		balance -= c.amount
	}
	return b.String()
}
