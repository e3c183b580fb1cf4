package bank

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

var ofx = &statement.Format{
	Name: "ofx",
	Columns: []statement.Column{
		{Name: "type", Kind: column.Text}, {Name: "check_number", Kind: column.Text}, {Name: "bank_reference", Kind: column.Text},
		{Name: "counterparty", Kind: column.Text}, {Name: "description", Kind: column.Text},
	},
	Parse: parseOFX,
}

// ofxReader follows the tags of either version. Version 1 closes only those that hold others.
type ofxReader struct {
	out  statement.Output
	mark byte // the side's decimal mark

	begun, ended      bool
	statements        int
	currency, account string
	status            map[string]string // of the latest request
	refusal           string
	period            statement.Period // OFX states only a closing balance

	line   int64             // of the open transaction
	values map[string]string // its values by tag; nil outside one
	within string            // which of its aggregates is open
}

func parseOFX(in *statement.Input, out statement.Output) error {
	text, err := in.Text() // headers often name the wrong encoding
	if err != nil {
		return err
	}
	r, tokens := &ofxReader{out: out, status: map[string]string{}, mark: in.Options.DecimalMark}, bufio.NewScanner(text)
	tokens.Buffer(nil, stored.MaxLine)
	tokens.Split(splitBeforeTags)
	leaf, line := "", int64(1)
	for err == nil && tokens.Scan() {
		raw := tokens.Text()
		text := raw
		if inside, ok := strings.CutPrefix(raw, "<![CDATA["); ok {
			inside, text, _ = strings.Cut(inside, "]]>")
			r.value(leaf, inside)
		} else if m := ofxTag.FindStringSubmatch(raw); m != nil {
			if leaf, text = strings.ToLower(m[2]+m[3]), raw[len(m[0]):]; m[1] == "" {
				err = r.open(leaf, line)
			} else {
				leaf, err = "", r.close(leaf)
			}
		} else if strings.HasPrefix(raw, "<!--") {
			_, text, _ = strings.Cut(raw, "-->")
		}
		r.value(leaf, entity.ReplaceAllStringFunc(text, html.UnescapeString))
		line += int64(cmp.Or(strings.Count(raw, "\n"), strings.Count(raw, "\r")))
	}
	if err != nil {
		return err
	}
	return r.finish(in, line, tokens.Err())
}

// Banks leave < and & bare in their text, so only what is plainly a tag or an entity counts as one.
var (
	ofxTag = regexp.MustCompile(`^<(/?)(?:([A-Za-z][\w.]*)\s*/?|(OFX)\s[^>]*)>`)
	entity = regexp.MustCompile(`&#?\w+;`)
)

func splitBeforeTags(data []byte, atEOF bool) (advance int, token []byte, err error) {
	from := min(1, len(data))
	for _, marks := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}} {
		if bytes.HasPrefix(data, []byte(marks[0])) {
			if from = bytes.Index(data, []byte(marks[1])); from < 0 {
				from = len(data)
			}
		}
	}
	if next := bytes.IndexByte(data[from:], '<'); next >= 0 {
		return from + next, data[:from+next], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (r *ofxReader) finish(in *statement.Input, line int64, err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return statement.Fault(line, "check that the file is OFX", "a value is longer than the limit of %d MiB", stored.MaxLine>>20)
	case err != nil:
		return err
	case !r.begun:
		return in.IsNot("an OFX statement")
	case !r.ended:
		return statement.CutOff(line, "</OFX>")
	case r.refusal != "":
		return statement.Fault(0, "download it again", "the file holds the bank's refusal: %s", fault.Quote(r.refusal))
	case r.statements == 0:
		return statement.Fault(0, "export a bank or card account", "the file has no bank or card statement (STMTRS or CCSTMTRS)")
	}
	r.endPeriod()
	return nil
}

func (r *ofxReader) open(tag string, line int64) (err error) {
	switch tag {
	case "ofx":
		r.begun, r.ended = true, false
	case "stmtrs", "ccstmtrs":
		r.endPeriod()
		r.statements, r.currency, r.account = r.statements+1, "", ""
	case "invtranlist":
		return statement.Fault(line, "export its cash movements as CSV", "this is an investment statement, whose trades are not read")
	case "stmttrn":
		err = r.flush()
		r.line, r.values, r.within = line, map[string]string{}, ""
	case "stmttrnp":
		r.out.Skip(line, "a pending transaction")
	case "currency", "origcurrency", "bankacctto", "ccacctto":
		r.within = tag
	case "ledgerbal":
		err = r.flush()
		r.line, r.within = line, tag
	case "status":
		clear(r.status)
	}
	return err
}

func (r *ofxReader) close(tag string) error {
	switch tag {
	case r.within:
		r.within = ""
	case "status":
		if strings.EqualFold(strings.TrimSpace(r.status["severity"]), "error") {
			r.refusal = strings.Join(strings.Fields("code "+r.status["code"]+" "+r.status["message"]), " ")
		}
	case "stmttrn", "banktranlist", "ofx":
		r.ended = tag == "ofx"
		return r.flush()
	}
	return nil
}

func (r *ofxReader) value(tag, text string) {
	switch {
	case r.values != nil && r.within != "":
		tag = r.within + "." + tag
		fallthrough
	case r.values != nil:
		if old, wanted := r.values[tag], ofxTags[tag]; wanted && len(old) < stored.MaxLine {
			r.values[tag] = old + text
		}
	case strings.TrimSpace(text) == "":
	case tag == "curdef":
		r.currency = strings.TrimSpace(text)
	case tag == "acctid" && r.within == "":
		r.account = strings.TrimSpace(text)
	case r.within == "ledgerbal":
		r.ledgerBalance(tag, strings.TrimSpace(text))
	case tag == "code", tag == "severity", tag == "message":
		r.status[tag] = text
	}
}

var ofxTags = map[string]bool{
	"trntype": true, "dtposted": true, "trnamt": true, "fitid": true, "checknum": true,
	"refnum": true, "name": true, "memo": true, "currency.cursym": true,
}

func (r *ofxReader) flush() error {
	values := r.values
	if values == nil {
		return nil
	}
	r.values, r.within = nil, ""
	get := func(tag string) string { return strings.TrimSpace(values[tag]) }
	record := func() string {
		return fmt.Sprintf("<DTPOSTED>%s<TRNAMT>%s<FITID>%s", get("dtposted"), get("trnamt"), get("fitid"))
	}
	amount, err := r.amount(get("trnamt"))
	if errors.Is(err, errTwoWays) {
		bad := statement.Unreadable(r.line, "TRNAMT", get("trnamt"), "could be read two ways", record())
		bad.Err.Mend = `set decimal: "." or decimal: "," on this side`
		return r.out.Bad(bad)
	}
	if err != nil {
		return r.out.Bad(statement.Unreadable(r.line, "TRNAMT", get("trnamt"), "is not an amount like -1234.56", record()))
	}
	date, ok := ofxDate(get("dtposted"))
	if !ok {
		return r.out.Bad(statement.Unreadable(r.line, "DTPOSTED", get("dtposted"), "is not a date like 20260131", record()))
	}
	r.period.Add(amount)
	return r.out.Row(&statement.Row{
		Line: r.line, Date: date, Amount: amount, Reference: reference(get("fitid")), Account: r.account,
		// With CURRENCY the amount is in that one; with ORIGCURRENCY it has been converted.
		Currency: strings.ToUpper(cmp.Or(get("currency.cursym"), r.currency)),
		Own:      []string{strings.ToUpper(get("trntype")), get("checknum"), reference(get("refnum")), get("name"), get("memo")},
	})
}

var ofxTime = regexp.MustCompile(`^(\d{8})(\d{4}(?:\d\d)?)?(?:[.:]\d*)?\s*(?:\[([+-]?\d\d?(?:\.\d+)?)?(?::?\w*)\])?$`)

// ofxDate reads 20260131, or as much as 20260131120000.000[-8:PST]. Banks fill in
// a nominal time where they know only the day, so one with no offset is left out.
func ofxDate(written string) (string, bool) {
	m := ofxTime.FindStringSubmatch(written)
	if m == nil {
		return "", false
	}
	clock := (m[2] + "000000")[:6]
	hours, _ := strconv.ParseFloat(m[3], 64)
	at, err := time.ParseInLocation("20060102150405", m[1]+clock, time.FixedZone("", int(hours*60)*60))
	if m[3] == "" || clock == "000000" {
		return at.Format(time.DateOnly), err == nil
	}
	return at.Format(time.RFC3339), err == nil
}
