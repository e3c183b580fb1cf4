package query

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// The codes of MySQL's date_format that strftime spells otherwise, and those of PostgreSQL's to_char.
var (
	mysqlCodes = strings.NewReplacer("%%", "%%", "%i", "%M", "%s", "%S", "%M", "%B", "%W", "%A", "%c", "%-m", "%e", "%-d", "%h", "%I")

	postgresCodes = strings.NewReplacer("YYYY", "%Y", "yyyy", "%Y", "MM", "%m", "mm", "%m", "DD", "%d", "dd", "%d",
		"HH24", "%H", "hh24", "%H", "MI", "%M", "mi", "%M", "SS", "%S", "ss", "%S")
)

// inOwnWords turns a call as PostgreSQL or MySQL has it into the language's own. It leaves any other node as it is.
func inOwnWords(e *expr.Expr) *expr.Expr {
	if e.Op != expr.Call {
		return e
	}
	switch n := len(e.Args); {
	case e.Name == "if" && n == 3:
		return &expr.Expr{Op: expr.Case, Args: e.Args, Start: e.Start, End: e.End}
	case e.Name == "date_trunc" && n == 3:
		return callLike(e, "date_trunc", e.Args[0], fromUTC(e.Args[1], e.Args[2]))
	case e.Name == "timezone" && n == 2:
		return fromUTC(e.Args[1], e.Args[0])
	case n != 2 || e.Args[1].Op != expr.Const:
	case e.Name == "date_format":
		return callLike(e, "strftime", e.Args[0], textLike(e.Args[1], mysqlCodes.Replace(e.Args[1].Value.Text)))
	case e.Name == "to_char" && !strings.Contains(e.Args[1].Value.Text, "%"):
		// A letter that is left over is a code too, and must not pass for plain text.
		pattern := postgresCodes.Replace(e.Args[1].Value.Text)
		letters := len(pattern) - len(strings.Map(withoutLetters, pattern))
		if letters == strings.Count(pattern, "%") {
			return callLike(e, "strftime", e.Args[0], textLike(e.Args[1], pattern))
		}
	}
	return e
}

func withoutLetters(r rune) rune {
	if lower := r | 0x20; lower >= 'a' && lower <= 'z' {
		return -1
	}
	return r
}

func fromUTC(moment, zone *expr.Expr) *expr.Expr {
	return callLike(moment, "convert_tz", moment, textLike(moment, "UTC"), zone)
}

func callLike(at *expr.Expr, name string, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.Call, Name: name, Args: args, Start: at.Start, End: at.End}
}

func textLike(at *expr.Expr, text string) *expr.Expr {
	e := expr.Constant(column.Value{Text: text}, column.Type{Kind: column.Text})
	e.Start, e.End = at.Start, at.End
	return e
}

// needsUTC reports whether a call takes its first argument to be on the clock of UTC.
func needsUTC(e *expr.Expr) bool {
	if e.Op != expr.Call || e.Name != "convert_tz" || len(e.Args) != 3 {
		return e.Op == expr.Call && e.Name == "epoch"
	}
	from := strings.ToUpper(e.Args[1].Value.Text)
	return from == "UTC" || from == "GMT" || from == "+00:00"
}
