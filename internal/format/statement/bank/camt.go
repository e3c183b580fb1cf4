package bank

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

var camt053 = &statement.Format{
	Name: "camt053",
	Columns: []statement.Column{
		{Name: "value_date", Kind: column.Date}, {Name: "type", Kind: column.Text}, {Name: "bank_reference", Kind: column.Text},
		{Name: "creditor_reference", Kind: column.Text}, {Name: "batch", Kind: column.Text},
		{Name: "counterparty", Kind: column.Text}, {Name: "counterparty_account", Kind: column.Text},
		{Name: "description", Kind: column.Text}, {Name: "statement", Kind: column.Text},
	},
	Parse: parseCamt,
}

var xmlEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding=["']([\w-]+)`)

// declaredText decodes XML as it says, unless the side names an encoding.
func declaredText(in *statement.Input) (io.Reader, error) {
	head, err := in.Head(1 << 10)
	if err != nil {
		return nil, err
	}
	declared := ""
	// A declaration that could be read is not in UTF-16, unless a byte-order mark said so.
	if m := xmlEncoding.FindStringSubmatch(head); m != nil && !strings.HasPrefix(strings.ToLower(m[1]), "utf") {
		if _, known := format.EncodingNamed(m[1]); known {
			declared = m[1]
		}
	}
	content, err := in.Bytes()
	return stored.Text(content, cmp.Or(in.Options.Encoding, declared)), err
}

// camtReports are the elements that hold entries: those of camt.053, camt.052 and camt.054.
var camtReports = map[string]string{"Stmt": "BkToCstmrStmt", "Rpt": "BkToCstmrAcctRpt", "Ntfctn": "BkToCstmrDbtCdtNtfctn"}

const (
	deepestXML  = 64
	mostDetails = 200_000 // of an entry that is to be split
)

// element is the leaves under one element, by their paths below it. Repeated ones are joined.
type element struct {
	line   int64
	leaves map[string]string
}

// camtReader follows a message, and keeps only the open statement, entry and detail.
type camtReader struct {
	out     statement.Output
	split   bool
	names   []string
	scopes  []scope
	reports int

	report   *element
	balances map[string]statement.Balance
	tally    camtTally
	entry    camtEntry
}

type scope struct {
	*element
	depth, size int
}

// camtTally counts a statement's entries. Its summary covers them all, and its balances those that are booked.
type camtTally struct {
	booked          statement.Period
	credits, debits statement.Money
	entries         int64
}

// metered stops the decoder from gathering a token without end.
type metered struct {
	*bufio.Reader
	left int
}

var errLongToken = errors.New("too long")

func (m *metered) ReadByte() (byte, error) {
	if m.left--; m.left < 0 {
		return 0, errLongToken
	}
	return m.Reader.ReadByte()
}

func parseCamt(in *statement.Input, out statement.Output) error {
	text, err := declaredText(in)
	if err != nil {
		return err
	}
	source := &metered{Reader: bufio.NewReader(text)}
	decoder := xml.NewDecoder(source)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	r := &camtReader{out: out, split: in.Options.SplitBatches}
	var content []byte
	for err == nil {
		line, _ := decoder.InputPos()
		source.left = stored.MaxLine - len(content)
		var token xml.Token
		switch token, err = decoder.Token(); t := token.(type) {
		case xml.StartElement:
			content, err = content[:0], r.open(t, int64(line))
		case xml.CharData:
			content = append(content, t...)
		case xml.EndElement:
			content, err = content[:0], r.close(strings.TrimSpace(string(content)))
		}
	}
	line, _ := decoder.InputPos()
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, errLongToken):
		return statement.Fault(int64(line), "check that the file is camt.053", "a value is longer than the limit of %d MiB", stored.MaxLine>>20)
	case r.reports == 0 && (isSyntax && !r.isInMessage() || errors.Is(err, io.EOF)):
		return in.IsNot("a camt.053 statement")
	case isSyntax && strings.Contains(syntax.Msg, "EOF"):
		return statement.CutOff(int64(line), "its closing tags")
	case isSyntax:
		return statement.Fault(int64(line), statement.AskAgain, "the XML is malformed: %s", syntax.Msg)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

func (r *camtReader) isInMessage() bool {
	return strings.Contains(strings.Join(r.names, "/"), "BkToCstmr")
}

func (r *camtReader) open(t xml.StartElement, line int64) error {
	name, parent := t.Name.Local, ""
	if n := len(r.names); n == deepestXML {
		return statement.Fault(line, "check that the file is camt.053", "elements are nested past the limit of %d", deepestXML)
	} else if n > 0 {
		parent = r.names[n-1]
	}
	r.names = append(r.names, name)
	isReport := len(r.scopes) == 0 && parent != "" && camtReports[name] == parent
	if isReport || len(r.scopes) == 1 && (name == "Bal" || name == "Ntry") || len(r.scopes) == 2 && name == "TxDtls" {
		r.scopes = append(r.scopes, scope{element: &element{line, map[string]string{}}, depth: len(r.names)})
	}
	if isReport {
		r.reports, r.report, r.balances, r.tally = r.reports+1, r.scopes[0].element, map[string]statement.Balance{}, camtTally{}
	}
	for _, attribute := range t.Attr {
		if attribute.Name.Local == "Ccy" {
			return r.keep("@", attribute.Value)
		}
	}
	return nil
}

// keep notes a value of the open element in the innermost scope.
func (r *camtReader) keep(suffix, value string) error {
	if len(r.scopes) == 0 || value == "" {
		return nil
	}
	s := &r.scopes[len(r.scopes)-1]
	path := strings.Join(r.names[s.depth:], "/") + suffix
	if s.size += len(path) + len(value); s.size > stored.MaxLine {
		return statement.Fault(s.line, statement.AskAgain, "this element's values are longer than the limit of %d MiB", stored.MaxLine>>20)
	}
	const longest = 16 << 10 // past which repeats add nothing that could be matched on
	if old := s.leaves[path]; old == "" {
		s.leaves[path] = value
	} else if len(old) < longest {
		s.leaves[path] = old + " " + value
	}
	return nil
}

func (r *camtReader) close(content string) error {
	err, name, depth := r.keep("", content), r.names[len(r.names)-1], len(r.names)
	r.names = r.names[:depth-1]
	last := len(r.scopes) - 1
	if err != nil || last < 0 || r.scopes[last].depth != depth {
		return err
	}
	e := r.scopes[last].element
	switch r.scopes = r.scopes[:last]; name {
	case "Bal":
		return r.balance(e)
	case "TxDtls":
		return r.detail(e)
	case "Ntry":
		defer func() { r.entry = camtEntry{} }()
		return r.book(e)
	}
	return r.check()
}

// first returns the first of some leaves that is there.
func (e *element) first(paths ...string) string {
	for _, path := range paths {
		if value := e.leaves[path]; value != "" {
			return value
		}
	}
	return ""
}

func signed(written, indicator string) (statement.Money, bool) {
	amount, err := statement.ParseMoney(written)
	if indicator == "DBIT" {
		amount = amount.Neg()
	}
	return amount, err == nil && (indicator == "DBIT" || indicator == "CRDT") && !strings.HasPrefix(written, "-")
}

func (r *camtReader) account() string { return r.report.first("Acct/Id/IBAN", "Acct/Id/Othr/Id") }

func (r *camtReader) balance(e *element) error {
	amount, ok := signed(e.leaves["Amt"], e.leaves["CdtDbtInd"])
	if !ok {
		return statement.Fault(e.line, statement.AskAgain, "this balance needs an unsigned Amt, and CRDT or DBIT in CdtDbtInd")
	}
	// A statement of several days may give each one's balances: the first opening and the last closing count.
	kind := e.first("Tp/CdOrPrtry/Cd", "Tp/Cd")
	if _, seen := r.balances[kind]; kind == "CLBD" || !seen && (kind == "OPBD" || kind == "PRCD") {
		r.balances[kind] = statement.Balance{Line: e.line, Amount: amount, Currency: e.leaves["Amt@"], Date: camtDate(e, "Dt")}
	}
	return nil
}

func (r *camtReader) check() error {
	p := r.tally.booked
	p.Account, p.Number = r.account(), r.report.leaves["Id"]
	p.Opening, p.Closing = cmp.Or(r.balances["OPBD"], r.balances["PRCD"]), r.balances["CLBD"]
	r.out.Period(p)
	if err := statement.CheckBalances(r.out, p); err != nil {
		return err
	}
	name := "in the summary of statement " + fault.Quote(r.report.leaves["Id"]) + ", "
	if stated, err := strconv.ParseInt(r.report.leaves["TxsSummry/TtlNtries/NbOfNtries"], 10, 64); err == nil {
		if err := statement.CheckCount(r.out, r.report.line, name+"the count of entries", stated, r.tally.entries); err != nil {
			return err
		}
	}
	for _, total := range []struct {
		leaf string
		sum  statement.Money
	}{{"TtlCdtNtries", r.tally.credits}, {"TtlDbtNtries", r.tally.debits}} {
		if stated, err := statement.ParseMoney(r.report.leaves["TxsSummry/"+total.leaf+"/Sum"]); err == nil {
			if err := statement.CheckSum(r.out, r.report.line, name+total.leaf, stated.Abs(), total.sum); err != nil {
				return err
			}
		}
	}
	return nil
}
