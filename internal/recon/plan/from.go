package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
)

// readingKeys say how a file is laid out. A template may give them too.
var readingKeys = []string{
	"fields", "format", "template", "encoding", "separator", "decimal", "date_order", "short_rows", "controls", "header", "skip_rows",
	"skip_footer", "trailer", "continue_if_empty", "sheet", "range", "member", "widths", "batches", "timezone", "cutoff",
}

// sourceKeys may be given on a side, and again on an entry of its from.
var sourceKeys = slices.Concat([]string{"from", "query", "connection"}, readingKeys, []string{"balance", "marker", "checksum", "wait", "parts"})

// reading is what a side or an entry has said so far of its files.
type reading struct {
	options  format.Options
	supplied []declared // by a format or a template
	fields   []declared // nil if none were given
	trailer  *trailer
	balance  *balance
	places   map[string]fault.Place // of the settings
	request  location.Request
}

// readSources reads a side's files, and gives the side the union of their fields.
func (s *sideScope) readSources(m *settings) {
	s.amountName, s.currencyName = scalarText(m.get("amount")), scalarText(m.get("currency"))
	r := s.readLayout(m, reading{options: format.Options{Calendar: s.calendar}, request: location.Request{Dir: cmp.Or(s.args.Home, filepath.Dir(s.path))}})
	if !s.readLive(m, r) {
		s.readFrom(m, r)
	}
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

// readFrom reads a side or an entry of a from, given its layout. An entry takes over
// the reading settings around it one by one, but the fields only as a whole: its own
// describe a file of another shape.
func (s *sideScope) readFrom(m *settings, r reading) {
	s.readArrival(m, &r.request)
	lacksFields := false
	add := func(at *node, source Source) {
		if lacksFields = r.fields == nil && r.supplied == nil; !lacksFields && source.Path+source.Connection != "" {
			source.Place = s.place(at)
			source.Fields, source.Options = s.settle(r, source.Query != "")
			o := source.Options
			source.Part = strings.Join(strings.Fields(o.Member+" "+o.Sheet+" "+o.Range), " ")
			s.side.Sources = append(s.side.Sources, source)
		}
	}
	if query := m.get("query"); query != nil {
		add(query, s.readQuery(m, r.request))
	}
	var items []*node
	if m.get("query") == nil {
		items = s.filledList(s.need(m, "from", "add from: with the path of its file"), "from", maxSources, "give the path of a file")
	}
	for _, item := range items {
		if item.kind == mappingNode && !s.src.isPlaceholder(item) {
			entry := s.mapping(item, "an entry of from", sourceKeys...)
			s.open = s.open || entry.hides
			s.readFrom(entry, s.readLayout(entry, r))
			continue
		}
		if len(s.side.Sources) == maxSources {
			s.fail(s.place(item), fmt.Sprintf("a side reads more than %d paths", maxSources), "use a glob")
			break
		}
		add(item, s.readPath(item, r.request))
	}
	if lacksFields {
		s.open = true
		if !m.unread {
			s.need(m, "fields", "list the columns to read with their types, as in fields: {ref: text, paid: decimal(2)}")
		}
	}
}

// readLayout reads the readingKeys.
func (s *sideScope) readLayout(m *settings, r reading) reading {
	if n := m.get("template"); n != nil {
		r = s.applyTemplate(m, n, r)
	}
	places := maps.Collect(maps.All(r.places))
	for key, n := range m.values {
		places[key] = s.place(n)
	}
	outer := builtin.Named(r.options.Format)
	r.options, r.places = s.readOptions(m, r.options), places
	if f := builtin.Named(r.options.Format); f != outer {
		if r.supplied, r.fields = nil, nil; f != nil {
			r.supplied = s.supplyFields(f, m.get("format"))
		}
	}
	if n := m.get("fields"); n != nil {
		own := s.readFields(n)
		s.warnOfMissingFields(n, r.fields, own)
		r.fields = own
	}
	if n := m.get("trailer"); n != nil {
		r.trailer = s.readTrailer(n)
	}
	if n := m.get("balance"); n != nil {
		r.balance = s.readBalance(n)
	}
	return r
}

func scalarText(n *node) string {
	if n == nil {
		return ""
	}
	return strings.TrimSpace(n.text)
}

// isPlaceholder reports whether a mapping is really a bare {name}.
func (s *source) isPlaceholder(n *node) bool { return s.at(n.at) == '{' && s.placeholderAt(n.at) }

func (s *sideScope) warnOfMissingFields(n *node, outer, own []declared) {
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
