package plan

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tieout/tieout/internal/fault"
)

type nodeKind uint8

const (
	brokenNode nodeKind = iota // already reported; readers pass over it in silence
	scalarNode
	listNode
	mappingNode
)

type style uint8

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	block // after | or >
)

// node is a YAML value with aliases and merge keys resolved. A scalar is the
// text that was written: no, null and 007 are words like any other.
type node struct {
	kind    nodeKind
	style   style
	at      int
	text    string
	items   []*node
	entries []entry
	// What the node comes to with its aliases expanded.
	values, bytes, depth int
}

type entry struct{ key, value *node }

func (n *node) empty() bool { return n.kind == scalarNode && strings.TrimSpace(n.text) == "" }

// document parses the plan's YAML. It returns nil if that cannot be done.
func (l *loader) document(raw []byte) *node {
	src, err := newSource(l.path, raw)
	if err != nil {
		l.fail(err.Place, err.Problem, err.Mend)
		return nil
	}
	l.src = src
	if roughValues(src) > maxValues {
		l.tooLarge(fault.Place{File: l.path})
		return nil
	}
	root, cuts := l.parseMending()
	if root == nil {
		return nil
	}
	b := builder{loader: l, cuts: cuts, anchors: map[*yaml.Node]*node{}}
	if n := b.build(root, 0); !b.refused {
		return n
	}
	return nil
}

// roughValues counts the marks that can start a value, so that a plan of
// millions is refused before the parser has spent a gigabyte on it.
func roughValues(s *source) (n int) {
	for i, r := range s.text {
		if r == ',' || r == '[' || r == '{' || (r == '-' || r == ':' || r == '?') && blank(s.at(i+1)) {
			n++
		}
	}
	return n
}

func (l *loader) tooLarge(at fault.Place) {
	l.fail(at, fmt.Sprintf("the plan holds more than %d values or %d MiB of them, counting each use of an alias", maxValues, maxBytes>>20),
		"shorten it, or split the job into several plans")
}

// parseYAML returns the documents that hold anything, and stops at the second.
func parseYAML(text string) ([]*yaml.Node, error) {
	stream, err := yaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var docs []*yaml.Node
	for len(docs) < 2 {
		var doc yaml.Node
		if err := stream.Load(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && (doc.Content[0].Kind != yaml.ScalarNode || doc.Content[0].Value != "") {
			docs = append(docs, &doc)
		}
	}
	return docs, nil
}

// onlyDocument returns the plan's top node.
func (l *loader) onlyDocument(docs []*yaml.Node) *yaml.Node {
	if len(docs) == 0 {
		l.fail(l.src.place(0), "the plan is empty", "a plan needs sides: and match:")
		return nil
	}
	if len(docs) > 1 {
		l.fail(l.src.place(l.src.position(docs[1].Line, docs[1].Column)), "a second YAML document starts here",
			"a file holds one plan: remove the ---, or move what follows it to another file")
		return nil
	}
	return docs[0].Content[0]
}

// syntaxError puts the parser's complaint in a plan writer's words.
func (l *loader) syntaxError(err error) {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		l.fail(fault.Place{File: l.path}, "the plan is not valid YAML: "+err.Error(), "")
		return
	}
	s := l.src
	at, from := s.position(e.Mark.Line, e.Mark.Column), s.position(e.ContextMark.Line, e.ContextMark.Column)
	problem := "this is not valid YAML: " + e.Message
	mend := "check the indentation here and on the line above, and that each key ends in a colon and a space"
	says := func(words string) bool { return strings.Contains(e.Message, words) }
	switch {
	case says("max depth"):
		l.tooDeep(at)
		return
	case s.at(at) == '\t' || says("tab character"):
		problem, mend = "YAML does not allow a tab in indentation", "indent with spaces"
	case says("unknown anchor"):
		problem, mend = "this alias names no anchor above it", "mark the value to repeat with &name before using *name"
	case says("escape") || says("hexdecimal"):
		problem, mend = "YAML reads a backslash between double quotes as an escape", `write \\ for a backslash, or use single quotes`
	case strings.Contains(e.ContextMsg, "quoted scalar"):
		at, problem, mend = from, "this quote is never closed", "add the closing quote"
	case says("',' or ']'"), says("',' or '}'"):
		problem = fmt.Sprintf("YAML expected a comma or the end of the %c at %d:%d", s.at(s.skipProperties(from)), e.ContextMark.Line, e.ContextMark.Column)
		mend = `add the comma, close the bracket, or quote a value that holds " #", ": " or a bracket`
	case says("expected ':'"):
		at, problem, mend = from, "YAML expected a key here", "write key: value, with a space after the colon, or start a list entry with a dash"
	}
	if strings.HasPrefix(problem, "YAML expected") || strings.HasPrefix(problem, "this is not") {
		if wide := mendFullWidth(string(s.text[s.lines[s.line(at)]:s.lineEnd(at)])); wide != "" {
			mend = wide + "; otherwise " + mend
		}
	}
	l.fail(s.place(at), problem, mend)
}

func (l *loader) tooDeep(at int) {
	l.fail(l.src.place(at), fmt.Sprintf("the plan is nested more than %d levels deep", maxDepth), "join nested when: conditions with and")
}

// builder turns the parser's nodes into ours. An alias shares its anchor's
// node, so building is linear however far the plan would expand.
type builder struct {
	*loader
	cuts    map[int]cut
	anchors map[*yaml.Node]*node // those that are complete
	refused bool
	merged  int
}

func (b *builder) build(y *yaml.Node, depth int) *node {
	start := b.src.position(y.Line, y.Column)
	n := &node{at: b.src.skipProperties(start), values: 1}
	if b.refused {
		return n
	}
	if y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.Tag, "!!") || y.Tag == "!" {
		b.fail(b.src.place(start), "YAML reads a word that starts with ! as a tag, and plans have none", "remove it, or put the whole value in quotes")
		return n
	}
	switch y.Kind {
	case yaml.AliasNode:
		target := b.anchors[y.Alias]
		if target == nil {
			b.fail(b.src.place(start), fmt.Sprintf("the alias *%s is inside the value that it repeats", y.Value), "move it out")
			return n
		}
		n = target
	case yaml.ScalarNode:
		b.scalar(n, y)
	case yaml.SequenceNode:
		n.kind, n.items = listNode, make([]*node, len(y.Content))
		for i, item := range y.Content {
			n.items[i] = b.child(n, item, depth)
		}
	case yaml.MappingNode:
		b.mapping(n, y, depth)
	}
	if y.Anchor != "" {
		b.anchors[y] = n
	}
	switch {
	case b.refused:
	case depth+n.depth > maxDepth:
		b.refused = true
		b.tooDeep(start)
	case n.values > maxValues || n.bytes > maxBytes:
		b.refused = true
		b.tooLarge(b.src.place(start))
	}
	return n
}

func (b *builder) child(parent *node, y *yaml.Node, depth int) *node {
	n := b.build(y, depth+1)
	// Stopping just past the limits keeps the counts from overflowing.
	parent.values = min(parent.values+n.values, maxValues+1)
	parent.bytes = min(parent.bytes+n.bytes, maxBytes+1)
	parent.depth = max(parent.depth, n.depth+1)
	return n
}

func (b *builder) scalar(n *node, y *yaml.Node) {
	n.kind, n.text = scalarNode, y.Value
	switch c, isCut := b.cuts[n.at]; {
	case isCut:
		n.text = c.text(b.src)
	case y.Style&yaml.SingleQuotedStyle != 0:
		n.style = singleQuoted
	case y.Style&yaml.DoubleQuotedStyle != 0:
		n.style = doubleQuoted
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		n.style = block
	}
	n.bytes = len(n.text)
}

// mapping refuses repeated keys and applies merge keys: a mapping's own
// entries win over merged ones, and earlier merged ones over later.
func (b *builder) mapping(n *node, y *yaml.Node, depth int) {
	n.kind = mappingNode
	var written []entry
	keys := map[string]*node{}
	for i := 0; i+1 < len(y.Content); i += 2 {
		key, value := b.child(n, y.Content[i], depth), b.child(n, y.Content[i+1], depth)
		switch first := keys[key.text]; {
		case key.kind == brokenNode:
		case key.kind != scalarNode:
			b.fail(b.src.place(key.at), "a key must be a name, not a list or a mapping", "put it in quotes")
		case first != nil:
			b.fail(b.src.place(key.at), fmt.Sprintf("%s is given twice, first on line %d", fault.Quote(key.text), b.src.place(first.at).Line),
				"remove or rename one of them")
		default:
			keys[key.text] = key
			written = append(written, entry{key, value})
		}
	}
	for _, e := range written {
		if e.key.text != "<<" || e.key.style != plain {
			n.entries = append(n.entries, e)
			continue
		}
		others := e.value.items
		if e.value.kind != listNode {
			others = []*node{e.value}
		}
		for _, other := range others {
			if other.kind != mappingNode && other.kind != brokenNode {
				b.fail(b.src.place(e.key.at), "<< merges only mappings", "give it the alias of a mapping, or a list of them")
			}
			if b.merged += len(other.entries); b.merged > maxValues && !b.refused {
				b.refused = true
				b.tooLarge(b.src.place(e.key.at))
			}
			if b.refused {
				return
			}
			for _, m := range other.entries {
				if keys[m.key.text] == nil {
					keys[m.key.text] = m.key
					n.entries = append(n.entries, m)
				}
			}
		}
	}
}
