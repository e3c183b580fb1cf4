package yamledit

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// shortLine is the most bytes of a collection that is written on one line by choice.
const shortLine = 100

// writer spells new values as a person would. A guarded one puts each on one line, with strings in double quotes.
type writer struct {
	newline string
	guarded bool
}

func (w writer) scalar(n *Node, inFlow bool) string {
	s := n.Text
	switch {
	case n.bare:
		return s
	case w.guarded || n.style == yaml.DoubleQuotedStyle || strings.ContainsFunc(s, unprintable):
		return strconv.Quote(s) // YAML has all of Go's escapes
	case n.style == 0 && standsPlain(s, inFlow):
		return s
	case n.style == 0 && !strings.ContainsAny(s, `"\`):
		return `"` + s + `"`
	}
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

func unprintable(r rune) bool { return !unicode.IsGraphic(r) }

// standsPlain asks the parser whether s, without quotes, is that very string.
func standsPlain(s string, inFlow bool) bool {
	if s == "" || s == "<<" || strings.ContainsAny(s[:1], "[{&*!|>%@`?") || inFlow && strings.ContainsAny(s, ",[]{}?") {
		return false
	}
	top, err := onlyDocument("k: " + s)
	return err == nil && len(top.Content) == 2 && top.Content[1].Value == s && top.Content[1].ShortTag() == "!!str"
}

func (w writer) flow(n *Node) string {
	if !n.collection() {
		return w.scalar(n, true)
	}
	entries := make([]string, len(n.Items))
	for i, item := range n.Items {
		entries[i] = w.flowEntry(item, n.Kind)
	}
	if n.Kind == List {
		return "[" + strings.Join(entries, ", ") + "]"
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func (w writer) flowEntry(n *Node, in Kind) string {
	if in == List {
		return w.flow(n)
	}
	return w.scalar(&Node{Text: n.Key}, true) + ": " + w.flow(n)
}

// block writes n's entries one to a line. The first is not indented.
func (w writer) block(n *Node, indent int) string {
	if len(n.Items) == 0 {
		return w.flow(n)
	}
	entries := make([]string, len(n.Items))
	for i, item := range n.Items {
		entries[i] = w.entry(item, n.Kind, indent, nil)
	}
	return strings.Join(entries, w.newline+strings.Repeat(" ", indent))
}

func (w writer) entry(n *Node, in Kind, indent int, like *Node) string {
	if in == List {
		return "-" + w.value(n, in, indent, like)
	}
	return w.scalar(&Node{Text: n.Key}, false) + ":" + w.value(n, in, indent, like)
}

// value writes what follows the colon or the dash of an entry. like, if any, is the value that it replaces or stands beside.
func (w writer) value(n *Node, in Kind, indent int, like *Node) string {
	margin := w.newline + strings.Repeat(" ", indent+2)
	switch {
	case n.Kind == Scalar && !w.guarded && suitsLiteral(n.Text):
		body, ended := strings.CutSuffix(n.Text, "\n")
		text := " |-"
		if ended {
			text = " |"
		}
		for line := range strings.SplitSeq(body, "\n") {
			if line == "" {
				text += w.newline
			} else {
				text += margin + line
			}
		}
		return text
	case n.Kind == Scalar:
		return " " + w.scalar(n, false)
	case w.guarded || len(n.Items) == 0 || suitsLine(n, like) && len(w.flow(n)) <= shortLine:
		return " " + w.flow(n)
	case in == List:
		return " " + w.block(n, indent+2)
	}
	return margin + w.block(n, indent+2)
}

func suitsLiteral(s string) bool {
	return strings.Contains(s, "\n") && strings.IndexByte(blanks, s[0]) < 0 &&
		len(strings.TrimSuffix(s, "\n")) == len(strings.TrimRight(s, blanks)) &&
		!strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && unprintable(r) })
}

// suitsLine tells a list of words, and a flat mapping among values of one line.
func suitsLine(n, like *Node) bool {
	if n.Kind == List {
		return !slices.ContainsFunc(n.Items, func(item *Node) bool { return item.collection() || strings.ContainsAny(item.Text, blanks) })
	}
	return like != nil && like.inline() && (like.Text != "" || len(like.Items) > 0) &&
		!slices.ContainsFunc(n.Items, func(item *Node) bool {
			return item.Kind == Mapping || strings.Contains(item.Text, "\n") || item.Kind == List && !suitsLine(item, nil)
		})
}
