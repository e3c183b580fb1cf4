package workbook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/report"
	"github.com/tieout/tieout/summary"
)

// Finish puts the Summary sheet before the tables, of which there is at least one, and ends the file.
func (b *Book) Finish(s *summary.Summary) error {
	p := page{Summary: s, sides: []string{s.Left, s.Right}}
	p.verdict()
	p.causes()
	p.notes("Warnings", s.Warnings)
	p.records()
	p.amounts()
	p.passes()
	p.suggestions()
	p.bridges()
	p.reasons()
	p.drops()
	p.inputs()
	p.notes("Notes", b.notes(cmp.Or(s.TimeZone, "UTC")))

	sheet, err := b.newSheet("Summary", p.widths)
	for _, row := range p.rows {
		if err == nil {
			err = sheet.add(column.String(row))
		}
	}
	if err == nil {
		err = sheet.finish()
	}
	if err != nil {
		return err
	}
	b.sheets = slices.Insert(b.sheets[:len(b.sheets)-1], 0, sheet)
	return b.close()
}

func (b *Book) notes(zone string) (notes []string) {
	if b.cells[seconds]+b.cells[milliseconds] > 0 {
		notes = append(notes, "Times are in "+zone+".")
	}
	if n := b.cells[longNumber]; n > 0 {
		notes = append(notes, fmt.Sprintf("Numbers of more than %d digits are stored as text, since a spreadsheet would round them. "+
			"Its SUM leaves them out (cells: %d).", mostDigits, n))
	}
	return notes
}

// page is the Summary sheet. It only presents: every figure is one of the summary's.
type page struct {
	*summary.Summary
	sides  []string
	rows   []Row
	widths Widths
}

// add takes text, counts as int64, and amounts as *string.
func (p *page) add(first style, label string, values ...any) {
	var row Row
	row.text(first, label)
	for _, value := range values {
		switch v := value.(type) {
		case string:
			row.Text(v)
		case int64:
			row.Amount(strconv.FormatInt(v, 10))
		case *string:
			if v == nil {
				v = new("")
			}
			row.Amount(*v)
		}
	}
	if p.rows = append(p.rows, row); len(values) > 0 { // a sentence runs on over the empty cells beside it
		p.widths.Measure(column.String(row))
	}
}

// section starts a table, whose first so many columns are text.
func (p *page) section(texts int, header ...string) {
	var row Row
	for i, name := range header {
		if i < texts {
			row.text(heading, name)
		} else {
			row.text(numberHeading, name)
		}
	}
	p.rows = append(p.rows, nil, row)
	p.widths.Measure(column.String(row))
}

func (p *page) verdict() {
	title := fmt.Sprintf("%s: %s against %s", p.Name, p.Left, p.Right)
	if p.Date != "" {
		title += ", for " + p.Date
	}
	p.add(strong, title)
	headline, sentences := report.Verdict(p.Summary)
	p.add(strong, headline)
	for _, sentence := range sentences {
		p.add(plainText, sentence)
	}
}

func (p *page) causes() {
	for i, c := range report.Causes(p.Summary) {
		if i == 0 {
			p.section(2, "Causes", "Currency", "Breaks", "Amount")
		}
		p.counted(c.Sentence, c.Breaks, c.Money)
	}
}

func (p *page) notes(title string, notes []string) {
	if len(notes) > 0 {
		p.section(1, title)
	}
	for _, note := range notes {
		p.add(plainText, note)
	}
}

func (p *page) records() {
	p.section(2, "Records", "", "Read", "Rejected", "Dropped", "Matched", "Unmatched", "Breaks")
	for _, name := range p.sides {
		s := p.Sides[name]
		p.add(plainText, name, "", s.Read, s.Rejected, s.Dropped, s.Matched, s.Unmatched, s.Breaks)
	}
}

// byCurrency visits figures that are kept by currency, or else the plain ones.
func byCurrency[T any](plain T, several map[string]T, visit func(currency string, figures T)) {
	if len(several) == 0 {
		visit("", plain)
	}
	for _, currency := range slices.Sorted(maps.Keys(several)) {
		visit(currency, several[currency])
	}
}

func (p *page) amounts() {
	started := false
	for _, name := range p.sides {
		byCurrency(p.Sides[name].Totals, p.Sides[name].ByCurrency, func(currency string, t summary.Totals) {
			if t.TotalAmount == nil {
				return
			}
			if !started {
				p.section(2, "Amounts", "Currency", "Matched", "Unmatched", "Total")
			}
			started = true
			p.add(plainText, name, currency, t.MatchedAmount, t.UnmatchedAmount, t.TotalAmount)
		})
	}
}

func (p *page) passes() {
	p.section(2, "Passes", "Currency", "Matches", p.Left, p.Right, "Difference")
	for _, pass := range p.Passes {
		if pass.Suggest {
			continue
		}
		var matches any = pass.Matches
		byCurrency(pass.PassTotals, pass.ByCurrency, func(currency string, t summary.PassTotals) {
			p.add(plainText, report.PassTitle(pass), currency, matches, t.LeftAmount, t.RightAmount, t.Difference)
			matches = "" // they are not counted by currency
		})
	}
}

func (p *page) suggestions() {
	for i, pass := range slices.DeleteFunc(slices.Clone(p.Passes), func(pass summary.Pass) bool { return !pass.Suggest }) {
		if i == 0 {
			p.section(2, "Suggestions", "", "Candidates")
		}
		p.add(plainText, pass.Name, "", pass.Suggestions)
	}
}

func (p *page) bridges() {
	for _, b := range p.Bridges {
		p.section(2, "Bridge", "Currency", "Amount")
		p.add(strong, "Total of "+p.Left, b.Currency, &b.From)
		for _, step := range b.Steps {
			p.add(plainText, report.StepLabel(step), b.Currency, &step.Amount)
		}
		p.add(strong, "Total of "+p.Right, b.Currency, &b.To)
	}
}

// counted adds a count and its amounts.
func (p *page) counted(label string, n int64, m summary.Money) {
	var count any = n
	if len(m.ByCurrency) == 0 {
		p.add(plainText, label, "", count, m.Amount)
	}
	for _, currency := range slices.Sorted(maps.Keys(m.ByCurrency)) {
		p.add(plainText, label, currency, count, new(m.ByCurrency[currency]))
		count = ""
	}
}

func (p *page) reasons() {
	for _, name := range p.sides {
		for i, r := range p.Sides[name].Reasons {
			if i == 0 {
				p.section(2, "Reasons in "+name, "Currency", "Breaks", "Amount")
			}
			p.counted(r.Reason, r.Breaks, r.Money)
		}
	}
}

func (p *page) drops() {
	for _, name := range p.sides {
		if p.Sides[name].Dropped > 0 {
			p.section(2, "Dropped from "+name, "Currency", "Records", "Amount")
		}
		for _, d := range p.Sides[name].DroppedBy {
			if d.Records > 0 {
				p.counted(d.Rule, d.Records, d.Money)
			}
		}
	}
}

func (p *page) inputs() {
	p.section(2, "Inputs", "Side", "Records", "Bytes")
	digest := func(hex string) { p.rows[len(p.rows)-1].Text(hex) } // unmeasured, so that it runs on
	p.rows[len(p.rows)-1].text(heading, "BLAKE3")
	for _, name := range p.sides {
		for _, in := range p.Sides[name].Inputs {
			p.add(plainText, in.File, name, in.Records, in.Bytes)
			digest(in.Digest)
		}
	}
	for _, t := range p.Tables {
		p.add(plainText, t.File, "table "+t.Name, t.Records, "")
		digest(t.Digest)
	}
	p.add(plainText, p.Plan.File, "the plan", "", "")
	digest(p.Plan.Digest)
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		p.add(plainText, name+" = "+p.Set[name])
	}
}
