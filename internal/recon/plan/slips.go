package plan

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// This file recognises expressions that do not mean what their writer thinks.

// warnOfSlips finds comparisons that can never hold, because a value is null, and times that would be converted twice.
func (l *loader) warnOfSlips(n *node, parsed *expr.Expr) {
	parsed.Walk(func(e *expr.Expr) {
		if zone := l.calendar.Business; zone != "" && zone != "UTC" && e.Name == "convert_tz" && len(e.Args) == 3 && e.Args[1].Value.Text == "UTC" {
			l.warnIn(n, e.Start, "this converts from UTC, but timestamps are already on the clock of the plan's timezone",
				fmt.Sprintf("leave it out, or write convert_tz(…, '%s', …)", zone))
		}
		if e.Op != expr.Eq && e.Op != expr.Ne && e.Op != expr.In && e.Op != expr.Like {
			return
		}
		for _, arg := range e.Args {
			switch {
			case arg.Op != expr.Const:
			case arg.Value.Null:
				l.warnIn(n, arg.Start, "a comparison with null never holds", "write is null, or is not null")
			case arg.Type == textType && arg.Value.Text == "":
				l.warnIn(n, arg.Start, "empty text is null, so a comparison with '' never holds", "write is null, or is not null")
			}
		}
	})
}

// warnOfPlaceholders finds a path's {date} in text, where it stays as written.
func (l *loader) warnOfPlaceholders(n *node, checked *expr.Expr) {
	if checked == nil {
		return
	}
	checked.Walk(func(e *expr.Expr) {
		if e.Op == expr.Const && (strings.Contains(e.Value.Text, "{date}") || strings.Contains(e.Value.Text, "{date:")) {
			l.warnIn(n, e.Start, "{date} is filled in only in paths, and here is plain text", "write :date, without quotes, or strftime(:date, '%Y-%m-%d') for text")
		}
	})
}

// unquotedSide explains an error that lies within general-ledger.ref, which
// reads as a subtraction. It returns nil for any other.
func (l *loader) unquotedSide(text string, offset int) *expr.Error {
	for _, s := range l.sides {
		if s == nil || s.side.Name == "" {
			continue
		}
		name := s.side.Name
		from, to := max(offset-len(name), 0), min(offset+len(name)+1, len(text))
		at := strings.Index(text[min(from, to):to], name+".")
		if quoted := expr.FieldRef("", name, 0, 0, column.Type{}).String(); at >= 0 && quoted != name {
			return &expr.Error{
				Offset:  from + at,
				Problem: fmt.Sprintf("the side's name %s needs double quotes in an expression", name),
				Mend:    fmt.Sprintf("write %s.%s", quoted, leadingWord.FindString(text[from+at+len(name)+1:])),
			}
		}
	}
	return nil
}

// splitsNumber reports whether n is the 05 that YAML cuts from [x <= 0,05].
func (s *source) splitsNumber(n *node) bool {
	digit := func(i int) bool { return s.at(i) >= '0' && s.at(i) <= '9' }
	return n.style == plain && strings.Trim(n.text, "0123456789") == "" && s.at(n.at-1) == ',' && digit(n.at-2)
}
