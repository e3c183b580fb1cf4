package yamledit

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tieout/tieout/internal/fault"
)

const (
	blanks   = " \t\r\n"
	maxMarks = 200_000 // that can start a value; the parser spends some 200 bytes on each
)

// document is a text and its tree, in which each node knows its bytes.
type document struct {
	text    string
	root    *Node
	newline string
	work    int
}

func (d *document) load(text string) error {
	marks := 0
	for _, mark := range []string{",", "[", "{", "- ", ":", "?"} {
		marks += strings.Count(text, mark)
	}
	if len(text) > MaxBytes || marks > maxMarks {
		return &fault.Error{Problem: "the text is too large to edit", Mend: fmt.Sprintf("keep it under %d MiB and %d values", MaxBytes>>20, maxMarks)}
	}
	if !utf8.ValidString(text) {
		return &fault.Error{Problem: "the text is not UTF-8", Mend: "save it as UTF-8"}
	}
	top, err := onlyDocument(text)
	if err != nil {
		return &fault.Error{Problem: "the text is not valid YAML: " + err.Error(), Mend: "mend it in the text first"}
	}
	d.text, d.newline = text, "\n"
	if i := strings.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		d.newline = "\r\n"
	}
	if top == nil {
		d.root = &Node{Kind: Mapping, start: len(text), end: len(text)}
		return nil
	}
	d.root = (&locator{text: text, line: 1, column: 1}).locate(top, 0)
	return nil
}

func onlyDocument(text string) (top *yaml.Node, err error) {
	stream, err := yaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	for {
		var doc yaml.Node
		switch err := stream.Load(&doc); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, err
		case len(doc.Content) == 0 || doc.Content[0].Kind == yaml.ScalarNode && doc.Content[0].Value == "":
		case top != nil:
			return nil, errors.New("it holds more than one document")
		default:
			top = doc.Content[0]
		}
	}
}

// locator finds where nodes end, since the parser tells only where they start.
type locator struct {
	text             string
	at, line, column int // a cursor, as nodes come in the order of the text
}

func (l *locator) offset(n *yaml.Node) int {
	for l.at < len(l.text) && (l.line < n.Line || l.line == n.Line && l.column < n.Column) {
		r, size := utf8.DecodeRuneInString(l.text[l.at:])
		l.at += size
		l.column++
		if strings.ContainsRune("\n\u0085\u2028\u2029", r) || r == '\r' && !l.is(l.at, "\n") {
			l.line, l.column = l.line+1, 1
		}
	}
	return l.at
}

func (l *locator) is(at int, oneOf string) bool {
	return at < len(l.text) && strings.IndexByte(oneOf, l.text[at]) >= 0
}

// skip passes over blanks, comments and any of also.
func (l *locator) skip(at int, also string) int {
	for l.is(at, blanks+"#"+also) {
		if l.is(at, "#") {
			at = lineEnd(l.text, at)
		} else {
			at++
		}
	}
	return at
}

// locate builds the node for y. A value that is left out is put at the offset from.
func (l *locator) locate(y *yaml.Node, from int) *Node {
	n := &Node{Text: y.Value, Anchor: y.Anchor, Line: y.Line, Column: y.Column, style: y.Style, lead: from, mark: from, start: from, end: from}
	if y.Kind == yaml.ScalarNode && y.Value == "" && y.Style == 0 && y.Anchor == "" {
		return n
	}
	n.start = l.offset(y)
	at := n.start
	for _, has := range []bool{y.Anchor != "", y.Style&yaml.TaggedStyle != 0} {
		if has {
			for at < len(l.text) && !l.is(at, blanks+",[]{}") {
				at++
			}
			n.end, at = at, l.skip(at, "")
		}
	}
	switch y.Kind {
	case yaml.AliasNode:
		n.Kind, n.end = Alias, min(at+1+len(y.Value), len(l.text))
	case yaml.SequenceNode, yaml.MappingNode:
		l.entries(n, y, at)
	default:
		if y.Value != "" || y.Style&^yaml.TaggedStyle != 0 {
			n.end = l.scalarEnd(n, at)
		}
	}
	return n
}

func (l *locator) entries(n *Node, y *yaml.Node, at int) {
	n.Kind = List
	step, opener := 1, "["
	if y.Kind == yaml.MappingNode {
		n.Kind, step, opener = Mapping, 2, "{"
	}
	bracketed := n.flow() && l.is(at, opener) // the pair in [a: b] has no braces
	if bracketed {
		at++
	}
	for i := 0; i < len(y.Content); i += step {
		lead := l.skip(at, ",")
		key, mark := &Node{}, lead
		if n.Kind == Mapping {
			key = l.locate(y.Content[i], lead)
			if mark = key.end; l.is(l.skip(mark, ""), ":") {
				mark = l.skip(mark, "") + 1
			}
		} else if !n.flow() {
			mark = min(lead+1, len(l.text))
		}
		item := l.locate(y.Content[i+step-1], mark)
		item.Key, item.lead, item.keyEnd, item.mark = key.Text, lead, key.end, mark
		if n.Kind == Mapping {
			item.Line, item.Column = key.Line, key.Column
		}
		n.Items, at = append(n.Items, item), item.end
	}
	if n.end = at; bracketed {
		n.end = min(l.skip(at, ",")+1, len(l.text))
	}
}

func (l *locator) scalarEnd(n *Node, at int) int {
	if n.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && at < len(l.text) {
		quote := l.text[at : at+1]
		for at++; at < len(l.text); at++ {
			if quote == `"` && l.is(at, `\`) || quote == "'" && strings.HasPrefix(l.text[at:], "''") {
				at++
			} else if l.is(at, quote) {
				return at + 1
			}
		}
		return len(l.text)
	}
	if !n.inline() {
		at = lineEnd(l.text, at)
	}
	// Without quotes there are no escapes, so the text has the value's bytes, apart from blanks.
	for i := range len(n.Text) {
		if strings.IndexByte(blanks, n.Text[i]) < 0 {
			for l.is(at, blanks) {
				at++
			}
			at++
		}
	}
	at = min(at, len(l.text))
	if !n.inline() {
		return lineEnd(l.text, at)
	}
	return at
}

func lineStart(text string, at int) int { return strings.LastIndexAny(text[:at], "\r\n") + 1 }

func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}

// nextLine returns the start of the line after the one that holds at.
func nextLine(text string, at int) int {
	at = lineEnd(text, at)
	if strings.HasPrefix(text[at:], "\r\n") {
		return at + 2
	}
	return min(at+1, len(text))
}
