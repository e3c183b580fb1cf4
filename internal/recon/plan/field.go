package plan

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// declared is a field as it is written, before its file's settings are all known.
type declared struct {
	format.Field
	at           fault.Place
	isPlaced     bool // its column was given
	start, width int  // in a line of fixed width; 0 if not given
	isMinor      bool
}

// readFields never returns nil, which would mean that none were given.
func (s *sideScope) readFields(n *node) []declared {
	fields := []declared{}
	if n.kind != mappingNode || len(n.entries) == 0 {
		s.open = true
		if n.kind != brokenNode {
			s.fail(s.place(n), "fields must give each column to read a type",
				cmp.Or(mendFullWidth(n.text), "write name: type for each, as in fields: {ref: text, paid: decimal(2)}"))
		}
		return fields
	}
	for _, e := range rejoinTypes(n.entries) {
		if e.key.empty() || strings.ContainsFunc(e.key.text, invisible) {
			s.fail(s.place(e.key), fault.Quote(e.key.text)+" cannot be a field's name", "choose a name, and give the file's heading as column:")
			continue
		}
		if at := swallowedType.FindStringIndex(e.key.text); at != nil && e.key.style == plain {
			s.fail(s.src.within(e.key, at[0]), "YAML reads "+excerpt(e.key.text)+" as one field's name", mendFullWidth(e.key.text))
			s.open = true
			continue
		}
		f, ok := s.readField(e), false
		if f.Field, ok = s.addField(f.Field, e.key, e.value); !ok {
			break
		}
		fields = append(fields, f)
	}
	return fields
}

// addField gives a field its slot, and reports false if the side has too many.
func (s *sideScope) addField(f format.Field, name, typ *node) (format.Field, bool) {
	slot, known := s.slots[f.Name]
	if !known {
		if slot = s.create(f.Name, s.place(name)); slot < 0 {
			return f, false
		}
		s.side.Fields[slot].Read = f.Type
	}
	field := &s.side.Fields[slot]
	switch {
	case field.Read == f.Type, field.Read.Kind == column.None:
	case field.Read.IsNumber() && f.Type.IsNumber():
		field.Read = column.DecimalType(int(max(field.Read.Scale, f.Type.Scale)))
	case f.Type.Kind != column.None:
		s.fail(s.place(typ), fmt.Sprintf("%s is %s here, but %s in the side's format or other files", s.spell(slot), f.Type, field.Read),
			"give it one type, or read it under two names and join them with coalesce in a set rule")
	}
	field.Type, f.Slot = field.Read, slot
	return f, true
}

// readField leaves the type's kind None if it is wrong.
func (s *sideScope) readField(e entry) declared {
	f := declared{Field: format.Field{Name: e.key.text, Column: e.key.text}, at: s.place(e.key)}
	what := "the field " + fault.Quote(f.Name)
	if e.value.kind != mappingNode {
		f.Type = s.fieldType(e.value, what)
		return f
	}
	value := *e.value
	value.entries = rejoinTypes(value.entries)
	m := s.mapping(&value, what, "type", "column", "format", "timezone", "start", "width",
		"credit", "debit", "debits", "sign", "cr", "units", "implied_decimals")
	f.Type = s.fieldType(s.need(m, "type", "add one of "+series(typeNames, "or")), what)
	if heading := s.text(m.get("column"), "column"); heading != "" {
		f.Column, f.isPlaced = heading, true
		s.warnOfCutHeading(m.get("column"))
	}
	const farthest = 4 << 20
	f.start, f.width = int(s.count(m.get("start"), "start", 1, farthest, 0)), int(s.count(m.get("width"), "width", 1, farthest, 0))
	if m.get("start") != nil && m.get("width") == nil || m.get("width") != nil && f.isPlaced {
		s.fail(f.at, what+" needs either a width, with or without a start, or a column", "write start: 12, width: 10, or column: 12-21")
	}
	s.readAmountKeys(m, &f, what)
	if f.Zone = s.zone(m.get("timezone")); f.Zone != "" && f.Type.Kind != column.Date && f.Type.Kind != column.Timestamp && f.Type.Kind != column.None {
		s.fail(s.place(m.get("timezone")), fmt.Sprintf("%s is %s, and only a date or a timestamp takes a timezone", what, f.Type), "remove it, or change the type")
	}
	n := m.get("format")
	switch f.Layout = s.text(n, "format"); {
	case f.Layout == "" || f.Type.Kind == column.None:
	case f.Type.Kind != column.Date && f.Type.Kind != column.Timestamp:
		s.fail(s.place(n), fmt.Sprintf("%s is %s, and only a date or a timestamp takes a format", what, f.Type), "remove the format, or change the type")
	default:
		if err := format.CheckLayout(f.Layout, f.Type); err != nil {
			problem, mend, _ := strings.Cut(err.Error(), "; ")
			s.fail(s.place(n), problem, mend)
		}
	}
	return f
}

// readAmountKeys reads the keys that make an amount out of more than one plain number.
func (s *sideScope) readAmountKeys(m *settings, f *declared, what string) {
	for _, key := range []string{"credit", "debit", "debits", "sign", "cr", "units", "implied_decimals"} {
		if n := m.get(key); n != nil && !f.Type.IsNumber() && f.Type.Kind != column.None {
			s.fail(s.place(n), fmt.Sprintf("%s is %s, and only a number takes %s", what, f.Type, key), "remove it, or change the type")
			return
		}
	}
	credit := s.text(m.get("credit"), "credit")
	f.Debit, f.Sign = s.text(m.get("debit"), "debit"), s.text(m.get("sign"), "sign")
	f.Debits = s.choice(m.get("debits"), "debits", "positive", "negative")
	f.CR = map[string]int{"positive": 1, "negative": -1}[s.choice(m.get("cr"), "cr", "positive", "negative")]
	switch {
	case (m.get("credit") == nil) != (m.get("debit") == nil), credit != "" && (f.isPlaced || f.Sign != "" || f.width > 0):
		s.fail(f.at, what+" needs both credit and debit, and then no column or sign", "write credit: Deposits, debit: Withdrawals")
	case credit != "":
		f.Column, f.isPlaced = credit, true
	case f.Debits != "" && f.Sign == "":
		s.fail(s.place(m.get("debits")), "debits says how money out is written under debit: or beside sign:, and this field has neither", "remove it")
	}
	f.isMinor = s.choice(m.get("units"), "units", "major", "minor") == "minor"
	if digits := s.count(m.get("implied_decimals"), "implied_decimals", 0, 18, -1); digits >= 0 {
		f.Units, f.isMinor = &format.Units{Digits: int(digits)}, false
	}
}

// warnOfCutHeading catches column: Invoice #, which would read the column
// Invoice if the file had one. A real comment has a space and words after its #.
func (s *sideScope) warnOfCutHeading(n *node) {
	src := s.src
	hash := src.skipSpaces(n.at + utf8.RuneCountInString(n.text))
	if n.style == plain && src.at(hash) == '#' && (!blank(src.at(hash+1)) || src.at(src.skipSpaces(hash+1)) == '\n') {
		whole := strings.TrimSpace(string(src.text[n.at:src.lineEnd(hash)]))
		s.warn(src.place(hash), fmt.Sprintf(`YAML takes " #" for the start of a comment, so the heading is just %s`, fault.Quote(n.text)),
			"if it is longer, quote it: "+fault.Quote(whole))
	}
}
