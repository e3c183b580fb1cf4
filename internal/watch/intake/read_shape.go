package intake

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/recon/plan"
)

// readShape reads how a message is cut into cells.
func (l *loader) readShape() {
	in, o := l.in, &l.in.options
	in.patterns, in.ignore, in.headings = l.patterns("pattern"), l.patterns("ignore"), l.labels(l.m.Get("columns"), "columns")
	extension := strings.ToLower(filepath.Ext(in.path))
	switch {
	case l.m.Get("pattern") != nil:
		l.refuse("lines that a pattern reads", "format", "separator", "columns", "header")
		l.checkGroups()
	case o.Format == format.CSV, o.Format == "" && (o.Separator != "" || o.NoHeader || in.headings != nil || extension == ".csv" || extension == ".tsv"):
		if in.hasHeader() && in.kind != logKind {
			l.Fail(l.Node, "the messages of "+l.what+" come with no header to name their cells", "list the headings in their order under columns:, or set header: false and give the fields numbers")
		} else if in.headings != nil {
			l.checkHeadings(l.m.Get("columns"), in.headings, "add it to columns:")
		}
		if extension == ".tsv" {
			o.Separator = cmp.Or(o.Separator, "\t")
		}
	case o.Format == format.JSONL, o.Format == "":
		l.refuse("JSON", "columns")
		in.isJSON = true
	default:
		l.Fail(cmp.Or(l.m.Get("format"), l.Node), l.what+" cannot be read as "+o.Format, "set format: jsonl or csv beside "+in.kind+":, or give a pattern:")
	}
	if in.kind != logKind {
		l.refuse("messages that are not in a file", "skip_rows")
	}
	if e, _ := format.EncodingNamed(o.Encoding); e != nil {
		if lineEnd, _ := e.NewEncoder().String("\n"); lineEnd != "\n" {
			l.Fail(cmp.Or(l.m.Get("encoding"), l.Node), "lines in "+o.Encoding+" cannot be followed as they come", "have them written in UTF-8")
		}
	}
}

func (l *loader) patterns(key string) (all []*regexp.Regexp) {
	for _, n := range l.List(l.m.Get(key), key, mostListed) {
		if re, err := regexp.Compile(l.Label(n, key)); err != nil {
			l.Fail(n, key+" is no regular expression: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "), `write it between single quotes, as in '^(?<ref>\S+) paid (?<amount>\S+)$'`)
		} else {
			all = append(all, re)
		}
	}
	return all
}

func (l *loader) checkGroups() {
	var names []string
	for _, re := range l.in.patterns {
		names = append(names, re.SubexpNames()...)
	}
	if names != nil {
		l.checkHeadings(l.m.Get("pattern"), slices.Compact(slices.Sorted(slices.Values(names))), `add a group of that name, as in (?<ref>\S+)`)
	}
}

func (l *loader) checkHeadings(n *plan.Node, headings []string, mend string) {
	needed := l.in.columns[:l.in.needed]
	for i, at := range heading.Locate(fault.Place{}, headings, needed).Cells {
		if at < 0 {
			l.Fail(n, "nothing here is called "+fault.Quote(needed[i].Column), cmp.Or(fault.DidYouMean(needed[i].Column, headings), mend))
		}
	}
}
