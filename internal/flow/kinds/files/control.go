package files

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/recon/plan"
)

// control says where another file states the count and the totals. A Column is a label in it, and a Group one of the pattern's.
type control struct {
	file    task.Text
	pattern *regexp.Regexp
	count   format.Total // zero if it is not stated
	others  int64        // rows that it includes, and that are no records
	totals  []format.Total
}

func readControl(s *task.Source, n *plan.Node, layout *plan.LoneSide) *control {
	m := s.Mapping(n, "control", "file", "count", "total", "pattern", "count_includes")
	if m == nil || len(layout.Sources) == 0 {
		return nil
	}
	c := &control{file: s.Text(s.Need(m, "file", `name it, as in file: .ctl for bill.csv.ctl, or file: "*.ctl" for bill.ctl`), "file")}
	c.count.Column = s.Label(m.Get("count"), "count")
	for _, item := range s.List(m.Get("count_includes"), "count_includes", 2) {
		if s.Choice(item, "count_includes", "header", "trailer") != "" {
			c.others++
		}
	}
	add := func(at *plan.Node, total format.Total) {
		total.Field = numberNamed(s, at, layout.Sources[0].Fields, total.Field)
		c.totals = append(c.totals, total)
	}
	if total := m.Get("total"); total != nil && total.IsMapping() {
		s.Pairs(total, "total", "{amount: TOTAL_AMT}", func(field, label *plan.Node) {
			add(field, format.Total{Field: field.Written(), Column: s.Label(label, "a total's label")})
		})
	} else if label := s.Label(total, "total"); label != "" {
		add(total, format.Total{Column: label})
	}
	if text := s.Label(m.Get("pattern"), "pattern"); text != "" {
		var err error
		if c.pattern, err = regexp.Compile("(?m)" + text); err != nil {
			s.Fail(m.Get("pattern"), "the pattern is not a regular expression: "+err.Error(), `write it as in '(?P<count>\d+) rows, (?P<total>\S+)'`)
			return nil
		}
		for _, group := range c.pattern.SubexpNames() {
			switch group {
			case "":
			case "count":
				c.count = format.Total{Group: group}
			case "total":
				add(m.Get("pattern"), format.Total{Group: group})
			default:
				add(m.Get("pattern"), format.Total{Field: group, Group: group})
			}
		}
	}
	if c.count == (format.Total{}) && c.totals == nil {
		s.Fail(n, "the control file has nothing to check", "name its figures, as in count: records, total: amount")
	}
	return c
}

// numberNamed gives a total with no name to the only decimal.
func numberNamed(s *task.Source, at *plan.Node, fields []format.Field, name string) string {
	var numbers, decimals []string
	for _, f := range fields {
		if f.Type.IsNumber() {
			numbers = append(numbers, f.Name)
		}
		if f.Type.Kind == column.Decimal {
			decimals = append(decimals, f.Name)
		}
	}
	switch {
	case name == "" && len(decimals) == 1:
		return decimals[0]
	case name == "":
		s.Fail(at, "it is not clear which field the total is of", "declare that under fields:, and say which, as in total: {amount: TOTAL_AMT}")
	case !slices.Contains(numbers, name):
		s.Fail(at, fault.Quote(name)+" is not a number among the fields", "declare it under fields:, as in "+name+": decimal(2)")
	}
	return name
}

// checkControls holds each file to its own entry. Files that share a control file which names none of them are added up.
func (c *validation) checkControls(ctx context.Context, all []*examined) {
	if c.control == nil {
		return
	}
	name := c.control.file.Fill(c.Run)
	var order []string
	sharing := map[string][]*examined{}
	for _, e := range all {
		at := e.item.Beside(name)
		if sharing[at] == nil {
			order = append(order, at)
		}
		sharing[at] = append(sharing[at], e)
	}
	for _, at := range order {
		files := sharing[at]
		text, ok := c.companion(ctx, files[0].input, name, "control file")
		if !ok {
			continue
		}
		s := newStatement(text)
		if !isShared(name) || !slices.ContainsFunc(files, func(e *examined) bool { return s.naming[e.item.Base()] != nil }) {
			c.holdTo(at, s, "", files)
			continue
		}
		for _, e := range files {
			if s.naming[e.item.Base()] == nil {
				c.fail(e.Name, "its control file "+fault.Quote(at)+" does not list it", "check that it belongs to this delivery")
			} else {
				c.holdTo(at, s, e.item.Base(), []*examined{e})
			}
		}
	}
}

func (c *validation) holdTo(at string, s *statement, entry string, files []*examined) {
	if slices.ContainsFunc(files, func(e *examined) bool { return e.tally == nil }) {
		return // its faults have been told, and any sum would mislead
	}
	whose, sum := fault.Quote(files[0].Name), c.together(files)
	if len(files) > 1 {
		whose = fmt.Sprintf("the %d files", len(files))
	}
	check := func(what string, figure format.Total, f format.Field, actual column.Int128) {
		text, line, problem := s.find(c.control.pattern, figure, entry)
		stated := readings(c.source.Options, f, text)
		e := &fault.Error{Place: fault.Place{File: at, Line: line}, Mend: "check control: against this file"}
		switch scale := int(f.Type.Scale); {
		case problem != "":
			e.Problem = fmt.Sprintf("cannot find the %s of %s: %s", what, whose, problem)
		case stated == nil:
			e.Problem = fmt.Sprintf("the %s of %s is given as %s, which cannot be read as %v", what, whose, fault.Quote(text), f.Type)
		case slices.Contains(stated, actual):
			return
		default:
			e.Problem = fmt.Sprintf("the %s of %s is %s, but this says %s", what, whose, column.AppendNumber(nil, actual, scale), column.AppendNumber(nil, stated[0], scale))
			e.Mend = "the data is cut off or altered, so ask for it again"
		}
		c.refuse(at, e)
	}
	if count := c.control.count; count != (format.Total{}) {
		check("count", count, format.Field{Type: column.Type{Kind: column.Integer}}, column.Int(sum.records+c.control.others*int64(len(files))))
	}
	for _, total := range c.control.totals {
		i := slices.IndexFunc(c.source.Fields, func(f format.Field) bool { return f.Name == total.Field })
		if actual, fits := sum.totals[i].Value(); fits {
			check("total "+total.Field, total, c.source.Fields[i], actual)
		} else {
			c.fail(at, fmt.Sprintf("the total %s of %s has more than %d digits", total.Field, whose, column.MaxDigits), "check the field")
		}
	}
}

// readings returns each way in which the layout lets a figure be read. It is written as its field is, in minor units if that is.
func readings(o format.Options, f format.Field, text string) (values []column.Int128) {
	if text = cell.Trim(cell.Unguard(text)); text == "" {
		return nil
	}
	written := f
	if f.Units != nil {
		written.Type = column.Type{Kind: column.Integer}
	}
	for _, mark := range []byte{'.', ','} {
		p, _ := o.Parser(written) // the reader has accepted the field
		if p.Mark == 0 {
			p.Mark = mark
		}
		value, problem := p.Parse(text)
		fits := problem == nil
		if fits && f.Units != nil {
			scaled := new(big.Int).Mul(value.Big(), column.Pow10(int(f.Type.Scale)).Big())
			whole, rest := new(big.Int).QuoRem(scaled, column.Pow10(f.Units.Digits).Big(), new(big.Int))
			value, fits = column.FromBig(whole)
			fits = fits && rest.Sign() == 0
		}
		if fits {
			values = append(values, value)
		}
	}
	return values
}

// labelOf makes labels compare as people read them.
func labelOf(text string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return cell.IsSpace(r) || strings.ContainsRune(`_-"'`, r) }), ""))
}
