package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
)

func (c *checker) like(e *Expr) {
	for i := range e.Args {
		p := aText
		p.constant = i == 2
		c.need(e, i, `"like"`, p)
		if arg := e.Args[i]; e.Name == "ilike" {
			e.Args[i] = c.finish(&Expr{Op: Call, Name: "lower", Args: []*Expr{arg}, Start: arg.Start, End: arg.End})
		}
	}
	e.Type, e.Name = booleanType, ""
	escape := ""
	if len(e.Args) == 3 {
		if isNone(e.Args[2].Type) || e.Args[2].isNull() {
			return
		}
		if escape = e.Args[2].Value.Text; utf8.RuneCountInString(escape) != 1 {
			c.reject(e.Args[2], "an escape must be one character, but this is "+fault.Quote(escape), `write escape '\'`)
			return
		}
	}
	if pattern := e.Args[1]; pattern.Op == Const && !pattern.Value.Null {
		e.prepared = compileLike(pattern.Value.Text, escape)
	}
}

// likeParts is a pattern with no _ in it, as the texts between its % signs.
type likeParts []string

// compileLike returns nil for a pattern that has a _.
func compileLike(pattern, escape string) likeParts {
	var parts likeParts
	var part strings.Builder
	for pattern != "" {
		var char string
		var wild bool
		switch char, wild, pattern = nextInPattern(pattern, escape); {
		case !wild:
			part.WriteString(char)
		case char == "_":
			return nil
		default:
			parts = append(parts, part.String())
			part.Reset()
		}
	}
	return append(parts, part.String())
}

// nextInPattern cuts off one character, and says whether it is a wildcard. An
// escape that ends the pattern stands for itself.
func nextInPattern(pattern, escape string) (char string, wild bool, rest string) {
	escaped := escape != "" && len(pattern) > len(escape) && strings.HasPrefix(pattern, escape)
	if escaped {
		pattern = pattern[len(escape):]
	}
	_, size := utf8.DecodeRuneInString(pattern)
	char = pattern[:size]
	return char, !escaped && (char == "%" || char == "_") && char != escape, pattern[size:]
}

func (ev *Evaluator) like(e *Expr, rows []int32) (yes, known []int32) {
	args := ev.evalAll(e.Args, rows)
	for _, a := range args {
		rows = ev.present(a, rows)
	}
	yes = ev.selection(len(rows))
	a := args[0]
	if parts, _ := e.prepared.(likeParts); parts != nil {
		return parts.choose(yes, a.v.Texts, a.mask, rows), rows
	}
	escape, n := "", 0
	if len(args) == 3 {
		escape = args[2].text(0)
	}
	for _, r := range rows {
		yes[n] = r
		n += bit(matchLike(a.text(r), args[1].text(r), escape))
	}
	return yes[:n], rows
}

// choose writes to dst the rows whose text matches.
func (p likeParts) choose(dst []int32, texts []string, mask int32, rows []int32) []int32 {
	n := 0
	switch {
	case len(p) == 1:
		return selectEqual(dst, texts, mask, p, 0, true, rows)
	case len(p) == 2 && p[1] == "" && isShort(p[0]):
		return selectShort(dst, texts, mask, p[0], true, true, rows)
	case len(p) == 2 && p[1] == "":
		for _, r := range rows {
			dst[n] = r
			n += bit(strings.HasPrefix(texts[r&mask], p[0]))
		}
	case len(p) == 3 && p[0] == "" && p[2] == "":
		for _, r := range rows {
			s := texts[r&mask]
			dst[n] = r
			n += bit(len(s) >= len(p[1]) && strings.Contains(s, p[1]))
		}
	default:
		for _, r := range rows {
			dst[n] = r
			n += bit(p.match(texts[r&mask]))
		}
	}
	return dst[:n]
}

// match takes each part at its earliest place, which leaves the most room for the rest.
func (p likeParts) match(s string) bool {
	s, found := strings.CutPrefix(s, p[0])
	for i := 1; found && i < len(p)-1; i++ {
		_, s, found = strings.Cut(s, p[i])
	}
	return found && strings.HasSuffix(s, p[len(p)-1])
}

// matchLike matches any pattern. It only ever goes back to the latest %, so it
// takes at most the product of the two lengths.
func matchLike(s, pattern, escape string) bool {
	var retryText, retryPattern string
	for s != "" || pattern != "" {
		if pattern != "" {
			char, wild, rest := nextInPattern(pattern, escape)
			_, size := utf8.DecodeRuneInString(s)
			if wild && char == "%" {
				if rest == "" {
					return true
				}
				retryText, retryPattern, pattern = s, rest, rest
				continue
			}
			if s != "" && (wild || s[:size] == char) {
				s, pattern = s[size:], rest
				continue
			}
		}
		if retryText == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(retryText)
		retryText = retryText[size:]
		s, pattern = retryText, retryPattern
	}
	return true
}
