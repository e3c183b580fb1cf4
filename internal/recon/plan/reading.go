package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/builtin"
)

func (s *sideScope) readOptions(m *settings, o format.Options) format.Options {
	if n := m.get("format"); n != nil {
		o.Format = ""
		switch name := strings.TrimSpace(s.text(n, "format")); strings.ToLower(name) {
		case "csv", "delimited":
			if o.Format = format.CSV; o.Separator == "\t" {
				o.Separator = ""
			}
		case "tsv":
			o.Format, o.Separator = format.CSV, "\t"
		case format.XLSX, format.Fixed, format.JSONL, format.Parquet:
			o.Format = strings.ToLower(name)
		case "":
			s.open, m.unread = true, true
		default:
			if f := builtin.Named(name); f != nil {
				o.Format = f.Name
				break
			}
			// Another format would have brought fields of its own.
			s.open, m.unread = true, true
			known := slices.Concat(format.Containers, []string{"tsv"}, builtin.Names())
			s.fail(s.place(n), "there is no format "+fault.Quote(name), s.suggest(name, known, "write "+series(known, "or")+"; a layout of your own goes under template:"))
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
	if batches := s.choice(m.get("batches"), "batches", "whole", "split"); batches != "" {
		o.SplitBatches = batches == "split"
	}
	o.Calendar.Written = cmp.Or(s.zone(m.get("timezone")), o.Calendar.Written)
	o.Calendar.CutOff = s.cutOff(m.get("cutoff"), o.Calendar.CutOff)
	return s.readExtent(m, o)
}

// readExtent reads the settings that say where in a file its records are.
func (s *sideScope) readExtent(m *settings, o format.Options) format.Options {
	const mostSkipped, mostFooter = 10_000, 1_000
	if header := s.choice(m.get("header"), "header", "true", "false", "yes", "no"); header != "" {
		o.NoHeader = header == "false" || header == "no"
	}
	o.SkipRows = int(s.count(m.get("skip_rows"), "skip_rows", 0, mostSkipped, int64(o.SkipRows)))
	o.SkipFooter = int(s.count(m.get("skip_footer"), "skip_footer", 0, mostFooter, int64(o.SkipFooter)))
	o.Continued = cmp.Or(s.text(m.get("continue_if_empty"), "continue_if_empty"), o.Continued)
	o.Sheet = cmp.Or(s.text(m.get("sheet"), "sheet"), o.Sheet)
	o.Widths = cmp.Or(s.choice(m.get("widths"), "widths", "bytes", "characters"), o.Widths)
	if n := m.get("member"); s.text(n, "member") != "" {
		_, o.Member = s.fillPath(n)
	}
	if name := strings.TrimSpace(s.text(m.get("range"), "range")); name != "" && s.accepts(m.get("range"), format.Options{Range: name}) {
		o.Range = name
	}
	return o
}

// zone returns the name of a time zone, or "".
func (l *loader) zone(n *node) string {
	name := strings.TrimSpace(l.text(n, "timezone"))
	if name != "" && column.LoadZone(name) == nil {
		l.fail(l.place(n), "there is no time zone "+fault.Quote(name), `write a name such as Asia/Shanghai or UTC, or an offset such as "+08:00"`)
		return ""
	}
	return name
}

// cutOff returns the minutes from midnight at which the business day changes.
func (l *loader) cutOff(n *node, fallback int) int {
	text := strings.TrimSpace(l.text(n, "cutoff"))
	for _, layout := range []string{"15:04", "15"} {
		if t, err := time.Parse(layout, text); err == nil {
			return 60*t.Hour() + t.Minute()
		}
	}
	if text != "" {
		l.fail(l.place(n), "cutoff cannot be "+fault.Quote(text), "write the time at which the business day changes, from 00:00 to 23:59")
	}
	return fallback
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
