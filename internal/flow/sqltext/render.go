package sqltext

import (
	"cmp"
	"slices"
	"strings"
)

// piece is some of the text to send, and then the schema that follows it, if any does.
type piece struct {
	text, schema string
	// added says that the schema was not written, and so needs a dot.
	added bool
}

// Render returns the text to send, with the dialect's own marks for values, and the name of the value that
// each takes. The tables of a schema in the map are named by its real name.
//
// The text has no comments and no semicolon, so it can go inside another statement. Values are bound as
// strings, and the date as 2026-11-30.
func (q *Query) Render(schemas map[string]string) (text string, values []string) {
	var b strings.Builder
	for _, p := range q.pieces {
		b.WriteString(p.text)
		if p.schema != "" {
			b.WriteString(q.dialect.quoted(cmp.Or(schemas[p.schema], p.schema)))
		}
		if p.added {
			b.WriteByte('.')
		}
	}
	return b.String(), slices.Clone(q.values)
}

// markSchema notes the schema that starts a dotted name, or that is to go before a bare one.
// A bare name is given its schema so that no search path, and no WITH that we misread, can make it another table.
func (p *parsing) markSchema(at int, path []string) {
	switch {
	case len(path) == 1 && p.schema == "":
	case at < 0 || p.nameOf(p.tokens[at]) != path[0] || p.is(at+1, ".") != (len(path) > 1):
		p.refuse(at, "the name "+strings.Join(path, ".")+" is written in a way that cannot be followed", "write each part plainly, or between "+p.quote+" and "+p.quote)
	case len(path) == 1:
		p.schemas[at] = piece{schema: p.schema, added: true}
	default:
		p.schemas[at] = piece{schema: path[0]}
	}
}

// gap is what goes before a token in place of spaces and comments. It keeps the lines, for the engine's own messages.
func (p *parsing) gap(at int) string {
	from := 0
	if at > 0 {
		from = p.tokens[at-1].end()
	}
	between := p.Text[from:p.tokens[at].offset]
	if lines := strings.Count(between, "\n"); lines > 0 || between == "" {
		return strings.Repeat("\n", lines)
	}
	return " "
}

// spell returns the text for the parser, with each token as the function has it.
func (p *parsing) spell(spelling func(at int) string) string {
	var b strings.Builder
	p.starts = make([]int, len(p.tokens))
	for at := range p.tokens {
		b.WriteString(p.gap(at))
		p.starts[at] = b.Len()
		b.WriteString(spelling(at))
	}
	return b.String()
}

func (p *parsing) asSent(at int) string { return p.tokens[at].sent }

func (p *parsing) cut() (pieces []piece) {
	var b strings.Builder
	for at, t := range p.tokens {
		b.WriteString(p.gap(at))
		next, marked := p.schemas[at]
		if marked {
			next.text = b.String()
			pieces = append(pieces, next)
			b.Reset()
		}
		if !marked || next.added {
			b.WriteString(t.sent)
		}
	}
	return append(pieces, piece{text: b.String()})
}
