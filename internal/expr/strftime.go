package expr

import (
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

// directives gives the time package's layout for each code of a pattern: one
// for writing, and one for reading, where a leading zero may be missing. That
// package refuses 31 February, which strptime libraries tend to make 3 March.
var directives = []struct{ code, write, read string }{
	{"%Y", "2006", "2006"}, {"%y", "06", "06"},
	{"%m", "01", "1"}, {"%-m", "1", "1"}, {"%b", "Jan", "Jan"}, {"%B", "January", "January"},
	{"%d", "02", "2"}, {"%-d", "2", "2"}, {"%j", "002", "002"},
	{"%a", "Mon", "Mon"}, {"%A", "Monday", "Monday"},
	{"%H", "15", "15"}, {"%I", "03", "3"}, {"%p", "PM", "PM"},
	{"%M", "04", "04"}, {"%S", "05", "05"}, {".%f", ".000000", ".999999"},
	{"%z", "-0700", "Z0700"}, {"%:z", "-07:00", "Z07:00"},
	{"%F", time.DateOnly, time.DateOnly}, {"%T", time.TimeOnly, time.TimeOnly},
}

// timePiece is literal text, followed by a directive's layouts unless it is the last.
type timePiece struct{ text, write, read string }

func (c *checker) timePattern(arg *Expr) []timePiece {
	var pieces []timePiece
	var text []byte
next:
	for rest := arg.Value.Text; rest != ""; {
		for _, d := range directives {
			if after, ok := strings.CutPrefix(rest, d.code); ok {
				pieces = append(pieces, timePiece{string(text), d.write, d.read})
				text, rest = text[:0], after
				continue next
			}
		}
		if strings.HasPrefix(rest, "%%") {
			rest = rest[1:]
		} else if rest[0] == '%' {
			var codes []string
			for _, d := range directives {
				codes = append(codes, d.code)
			}
			c.reject(arg, fault.Quote(rest[:advance(rest, 2)])+" has no meaning in a date pattern", "the codes are "+strings.Join(codes, " "))
			return nil
		}
		text, rest = append(text, rest[0]), rest[1:]
	}
	if pieces == nil {
		c.reject(arg, arg.brief()+" has no % code in it", "write a pattern like '%Y-%m-%d %H:%M:%S'")
		return nil
	}
	return append(pieces, timePiece{text: string(text)})
}

func checkStrftime(c *checker, e *Expr) { e.prepared = c.timePattern(e.Args[1]) }

func strftime(c call) {
	pieces := c.e.prepared.([]timePiece)
	for _, r := range c.rows {
		t := c.args[0].time(r)
		c.buf = c.buf[:0]
		for _, p := range pieces {
			c.buf = t.AppendFormat(append(c.buf, p.text...), p.write)
		}
		c.out.Texts[r] = c.arena.Keep(c.buf)
	}
}

// probe is a time whose parts all differ from each other and from those in a layout.
var probe = time.Date(1987, time.November, 26, 9, 48, 37, 123456000, time.FixedZone("", 3*3600))

func checkStrptime(c *checker, e *Expr) {
	pieces := c.timePattern(e.Args[1])
	var layout strings.Builder
	var expected []byte
	for i, p := range pieces {
		// Between touching codes, only the widths say where each ends.
		touches := i > 0 && p.text == "" || i+2 < len(pieces) && pieces[i+1].text == ""
		if len(p.read) == 1 && (touches || strings.HasSuffix(p.text, "_")) {
			p.read = "0" + p.read
		}
		layout.WriteString(p.text + p.read)
		expected = probe.AppendFormat(append(expected, p.text...), p.read)
	}
	// A layout cannot quote its literal text, so make sure that none reads as a code.
	if e.prepared = layout.String(); probe.Format(layout.String()) != string(expected) {
		c.reject(e.Args[1], "the fixed text in "+e.Args[1].brief()+" could be taken for part of a date",
			"cut it from the value with substr or replace, and leave it out of the pattern")
	}
}

func strptime(c call) {
	layout := c.e.prepared.(string)
	for _, r := range c.rows {
		s := strings.TrimSpace(c.args[0].text(r))
		if s == "" { // as an empty cell is
			c.out.SetNull(int(r))
		} else if t, err := time.ParseInLocation(layout, s, time.UTC); err == nil {
			c.setMoment(r, t.UnixMicro())
		} else {
			c.fail(c.out, r, fmt.Sprintf("%s is not %s of the form %s", fault.Quote(s), aType(c.e.Type), c.e.Args[1].brief()),
				"correct the pattern, or leave such rows out with a condition")
		}
	}
}
