package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
)

// sourceKeys may be given on a side, and again on an entry of its from.
var sourceKeys = []string{"from", "fields", "format", "encoding", "separator", "decimal", "date_order", "short_rows", "controls"}

// readSources reads a side's files, and gives the side the union of their fields.
func (s *sideScope) readSources(m *settings) {
	s.readFrom(m, format.Options{}, nil, nil)
	if len(s.names) == 0 {
		s.open = true
	}
	for _, source := range s.side.Sources {
		for i, f := range source.Fields {
			// A wider type would let through decimals that this entry rules out.
			if read := s.side.Fields[f.Slot].Read; read.Scale == f.Type.Scale {
				source.Fields[i].Type = read
			}
		}
	}
}

// readFrom reads a side or an entry of a from. An entry takes over the reading
// settings around it one by one, but the fields only as a whole: its own
// describe a file of another shape.
func (s *sideScope) readFrom(m *settings, options format.Options, supplied, fields []format.Field) {
	outer := options.Format
	if options = s.readOptions(m, options); options.Format != outer {
		if supplied, fields = nil, nil; options.Format != "" {
			supplied = s.supplyFields(options.Format, m.get("format"))
		}
	}
	if n := m.get("fields"); n != nil {
		own := s.readFields(n)
		s.warnOfMissingFields(n, fields, own)
		if fields = own; options.Format != "" {
			s.checkHeadings(options.Format, own, n)
		}
	}
	lacksFields := false
	from := s.need(m, "from", "add from: with the path of its file")
	for _, item := range s.filledList(from, "from", maxSources, "give the path of a file") {
		if item.kind == mappingNode && !s.src.isPlaceholder(item) {
			entry := s.mapping(item, "an entry of from", sourceKeys...)
			s.open = s.open || entry.hides
			s.readFrom(entry, options, supplied, fields)
			continue
		}
		lacksFields = fields == nil && supplied == nil
		if s.text(item, "from") == "" {
			continue
		}
		if len(s.side.Sources) == maxSources {
			s.fail(s.place(item), fmt.Sprintf("a side reads more than %d paths", maxSources), "use a glob")
			break
		}
		path, pattern := s.fillPath(item)
		s.side.Sources = append(s.side.Sources, Source{
			Dir: filepath.Dir(s.path), Path: path, Pattern: pattern, Place: s.place(item), Fields: joinFields(supplied, fields), Options: options,
		})
	}
	if lacksFields {
		s.open = true
		if !m.unread {
			s.need(m, "fields", "list the columns to read with their types, as in fields: {ref: text, paid: decimal(2)}")
		}
	}
}

// isPlaceholder reports whether a mapping is really a bare {name}.
func (s *source) isPlaceholder(n *node) bool { return s.at(n.at) == '{' && s.placeholderAt(n.at) }

func (s *sideScope) warnOfMissingFields(n *node, outer, own []format.Field) {
	if len(outer) == 0 || s.open {
		return
	}
	has := slots{}
	for _, f := range own {
		has[f.Slot] = true
	}
	var missing []string
	for _, f := range outer {
		if !has[f.Slot] {
			missing = append(missing, f.Name)
		}
	}
	if missing != nil {
		s.warn(s.place(n), "an entry's own fields replace the side's, so its rows have no "+series(missing, "or"),
			"list here every field that these files have; if they lack some, give each entry its own fields and the side none")
	}
}

func (s *sideScope) readOptions(m *settings, o format.Options) format.Options {
	if n := m.get("format"); n != nil {
		o.Format = ""
		switch name := strings.TrimSpace(s.text(n, "format")); strings.ToLower(name) {
		case "csv", "delimited":
			if o.Separator == "\t" {
				o.Separator = ""
			}
		case "tsv":
			o.Separator = "\t"
		case "":
			s.open, m.unread = true, true
		default:
			if f := builtin.Named(name); f != nil {
				o.Format = f.Name
				break
			}
			// Another format would have brought fields of its own.
			s.open, m.unread = true, true
			known := append([]string{"csv", "tsv", "delimited"}, builtin.Names()...)
			s.fail(s.place(n), "there is no format "+fault.Quote(name), s.suggest(name, known, "write "+series(known, "or")))
		}
	}
	if n := m.get("separator"); !absent(n) {
		if separator := s.separator(n); s.accepts(n, format.Options{Separator: separator}) {
			o.Separator = separator
		}
	}
	if name := strings.TrimSpace(s.text(m.get("encoding"), "encoding")); name != "" && s.accepts(m.get("encoding"), format.Options{Encoding: name}) {
		o.Encoding = name
	}
	if mark := s.choice(m.get("decimal"), "decimal", ".", ","); mark != "" {
		o.DecimalMark = mark[0]
	}
	if order := s.choice(m.get("date_order"), "date_order", "dmy", "mdy", "ymd"); order != "" {
		o.DateOrder = order
	}
	if controls := s.choice(m.get("controls"), "controls", "stop", "warn"); controls != "" {
		o.WarnOfControls = controls == "warn"
	}
	if short := s.choice(m.get("short_rows"), "short_rows", "pad", "error"); short != "" {
		o.PadShortRows = short == "pad"
	}
	return o
}

func (s *sideScope) separator(n *node) string {
	switch {
	case n.style == block && n.text == "":
		return string(s.src.at(n.at)) // separator: | is an empty block to YAML
	case n.kind == scalarNode && (n.text == "\t" || n.text == " "):
		return n.text
	}
	name := s.text(n, "separator")
	if c, ok := format.SeparatorNamed(name); ok {
		return string(rune(c))
	}
	return name
}

// accepts asks the reader about one setting.
func (s *sideScope) accepts(n *node, o format.Options) bool {
	_, problem, mend := format.CheckOptions(o)
	if problem != "" {
		s.fail(s.place(n), problem, mend)
	}
	return problem == ""
}

// readFields never returns nil, which would mean that none were given.
func (s *sideScope) readFields(n *node) []format.Field {
	fields := []format.Field{}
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
		f, ok := s.addField(s.readField(e), e.key, e.value)
		if !ok {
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

// rejoinTypes undoes what the comma in {paid: decimal(18,2)} does between braces.
func rejoinTypes(entries []entry) (joined []entry) {
	for i := 0; i < len(entries); i++ {
		e := entries[i]
		if t := e.value.text; strings.Contains(t, "(") && !strings.Contains(t, ")") {
			whole := *e.value
			if i+1 < len(entries) && entries[i+1].value.empty() && strings.HasSuffix(entries[i+1].key.text, ")") {
				i++
				whole.text += "," + entries[i].key.text
			}
			e.value = &whole
		}
		joined = append(joined, e)
	}
	return joined
}

// readField leaves the type's kind None if it is wrong.
func (s *sideScope) readField(e entry) format.Field {
	f := format.Field{Name: e.key.text, Column: e.key.text}
	what := "the field " + fault.Quote(f.Name)
	if e.value.kind != mappingNode {
		f.Type = s.fieldType(e.value, what)
		return f
	}
	value := *e.value
	value.entries = rejoinTypes(value.entries)
	m := s.mapping(&value, what, "type", "column", "format")
	f.Type = s.fieldType(s.need(m, "type", "add one of "+series(typeNames, "or")), what)
	if heading := s.text(m.get("column"), "column"); heading != "" {
		f.Column = heading
		s.warnOfCutHeading(m.get("column"))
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

var (
	typeNames   = []string{"text", "integer", "decimal(2)", "date", "timestamp"}
	decimalType = regexp.MustCompile(`^decimal\s*\(\s*(?:\d+\s*,\s*)?(\d+)\s*\)$`)
	// What other tools call our types.
	foreignTypes = map[string][]string{
		"text":       {"string", "str", "varchar", "char", "bool", "boolean"},
		"integer":    {"int", "bigint", "long", "int64"},
		"decimal(2)": {"number", "numeric", "float", "double", "real", "money", "amount"},
		"timestamp":  {"datetime", "time", "timestamptz"},
	}
)

func (s *sideScope) fieldType(n *node, what string) column.Type {
	if absent(n) {
		return column.Type{}
	}
	if n.kind != scalarNode || n.empty() {
		s.fail(s.place(n), what+" needs a type", "write "+series(typeNames, "or"))
		return column.Type{}
	}
	name := strings.ToLower(strings.TrimSpace(n.text))
	for _, kind := range []column.Kind{column.Text, column.Integer, column.Date, column.Timestamp} {
		if t := (column.Type{Kind: kind}); t.String() == name {
			return t
		}
	}
	problem := fmt.Sprintf("%s has the unknown type %s", what, fault.Quote(n.text))
	mend := s.suggest(name, typeNames, "write "+series(typeNames, "or"))
	base, _, _ := strings.Cut(name, "(")
	if parts := decimalType.FindStringSubmatch(name); parts != nil {
		if scale, err := strconv.Atoi(parts[1]); err == nil && scale <= column.MaxDigits {
			return column.DecimalType(scale)
		}
		problem, mend = fmt.Sprintf("%s has too many decimal places in %s", what, fault.Quote(n.text)), fmt.Sprintf("a number has at most %d digits", column.MaxDigits)
	} else if base == "decimal" {
		mend = "say how many decimal places it has, as in decimal(2)"
	}
	for ours, theirs := range foreignTypes {
		if slices.Contains(theirs, base) {
			mend = fmt.Sprintf("did you mean %q?", ours)
		}
	}
	s.fail(s.place(n), problem, cmp.Or(mendFullWidth(name), mend))
	return column.Type{}
}
