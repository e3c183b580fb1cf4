package plan

import (
	"slices"

	"github.com/tieout/tieout/internal/format"
)

// MessageKeys are the reading settings that mean something for records that come one at a time.
var MessageKeys = []string{"fields", "format", "template", "encoding", "separator", "decimal", "date_order", "short_rows", "header", "skip_rows", "timezone", "cutoff"}

// Messages says how such records are read.
type Messages struct {
	Fields  []format.Field
	Options format.Options
	// OfSide are the fields as the side has them, if there is a side. Shown are the other columns that its show: names.
	OfSide []format.Field
	Shown  []string
}

// ReadMessages reads the MessageKeys of an input. If it stands under a side, they amend the side's, field by field.
func (d Document) ReadMessages(root, own *Mapping, name string, side *Node) (m Messages) {
	if d.templates.read == nil {
		d.findTemplatesIn(root.get("templates"))
	}
	s := &sideScope{loader: d.loader, side: &Side{Name: name}, slots: map[string]int{}, folded: map[string]int{}}
	r := reading{options: format.Options{Calendar: format.Calendar{Business: d.zone(root.get("timezone")), CutOff: d.cutOff(root.get("cutoff"), 0)}}}
	if side != nil {
		outer := &settings{at: side.at, values: map[string]*node{}}
		for _, e := range side.entries {
			outer.values[e.key.text] = e.value
		}
		s.amountName, s.currencyName = scalarText(side.Find("amount")), scalarText(side.Find("currency"))
		r = s.readLayout(outer, r)
		m.OfSide, _ = s.settle(r, false)
		m.Shown = shownColumns(side.Find("show"), m.OfSide)
		r.supplied, r.fields, r.trailer, r.balance = joinFields(r.supplied, r.fields), nil, nil, nil
		if side.Find("live") != nil {
			r.forgetContainer()
		}
	}
	m.Fields, m.Options = s.settle(s.readLayout(own, r), false)
	if len(m.Fields) == 0 && !s.open && side == nil {
		d.need(own, "fields", "list the values to read with their types, as in fields: {ref: text, paid: decimal(2)}")
	}
	return m
}

// forgetContainer keeps how values are written, and drops what describes only the nightly file.
func (r *reading) forgetContainer() {
	o := r.options
	r.options = format.Options{DecimalMark: o.DecimalMark, DateOrder: o.DateOrder, Calendar: o.Calendar}
	for i := range r.supplied {
		if f := &r.supplied[i]; o.NoHeader || o.Format == format.Fixed || f.width > 0 {
			f.Column, f.isPlaced, f.start, f.width = f.Name, false, 0, 0
		}
	}
}

func shownColumns(n *node, fields []format.Field) (headings []string) {
	if n == nil {
		return nil
	}
	named := slices.Concat(n.items, []*node{n})
	for _, e := range n.entries {
		named = append(named, e.value)
	}
	for _, item := range named {
		if text := scalarText(item); text != "" && !slices.ContainsFunc(fields, func(f format.Field) bool { return f.Name == text || f.Column == text }) {
			headings = append(headings, text)
		}
	}
	return headings
}
