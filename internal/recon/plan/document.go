package plan

import (
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/wire"
)

// Document reads some other YAML file by the rules of a plan, with its limits and its messages.
// Its methods collect what they find wrong, and take a missing value in silence.
type Document struct{ *loader }

// The values of a Document.
type (
	Node    = node
	Mapping = settings
)

// ReadDocument parses a file. The node is nil if that cannot be done.
func ReadDocument(path string, text []byte, resolver *connect.Resolver) (Document, *Node) {
	return ReadDocumentWith(path, text, Args{Resolver: resolver})
}

// ReadDocumentWith is ReadDocument for a file whose expressions may use a run's values.
func ReadDocumentWith(path string, text []byte, args Args) (Document, *Node) {
	l := newLoader(path, args)
	root := l.document(text)
	for _, e := range l.errors.found {
		e.Problem = strings.Replace(e.Problem, "the plan", "the file", 1)
		e.Mend = strings.NewReplacer("a plan needs sides: and match:", "", "one plan", "one document").Replace(e.Mend)
	}
	return Document{l}, root
}

// Err returns all that was found wrong, in line order.
func (d Document) Err() error { return d.errors.list(d.path, "errors").Err() }

// Fail reports a fault at a value.
func (d Document) Fail(n *Node, problem, mend string) { d.fail(d.place(n), problem, mend) }

// Report reports a fault that has its place.
func (d Document) Report(e *fault.Error) { d.errors.keep(*e) }

// FailIn reports faults of the expression in a value, each at its own character. It returns whether there were none.
func (d Document) FailIn(n *Node, errs ...*expr.Error) bool { return d.report(n, errs...) }

// FailWith reports an error that may have a place of its own.
func (d Document) FailWith(n *Node, err error) { d.failWith(d.place(n), err) }

// Place returns where a value is.
func (d Document) Place(n *Node) fault.Place { return d.place(n) }

// Mapping returns nil unless n is a mapping. It refuses other keys than these.
func (d Document) Mapping(n *Node, what string, keys ...string) *Mapping {
	return d.mapping(n, what, keys...)
}

// Get returns the value of a key, or nil.
func (m *Mapping) Get(key string) *Node { return m.get(key) }

// Need returns the value of a key that must be there.
func (d Document) Need(m *Mapping, key, mend string) *Node { return d.need(m, key, mend) }

// Pairs visits a mapping whose keys the writer chooses.
func (d Document) Pairs(n *Node, what, example string, visit func(key, value *Node)) {
	if absent(n) {
		return
	}
	if n.kind != mappingNode {
		d.Fail(n, what+" must be a mapping, but this is "+n.describe(), "write it as in "+example)
	}
	for _, e := range n.entries {
		visit(e.key, e.value)
	}
}

// List returns the entries of a list that is not empty. A single value is a list of one.
func (d Document) List(n *Node, key string, most int) []*Node {
	return d.filledList(n, key, most, "fill it in, or remove it")
}

// Label returns text that fits on one line, or "".
func (d Document) Label(n *Node, what string) string { return d.label(n, what) }

// Choice returns one of some words, or "".
func (d Document) Choice(n *Node, key string, words ...string) string {
	return d.choice(n, key, words...)
}

// Count returns a whole number within bounds, or else 0.
func (d Document) Count(n *Node, key string, least, most int64) int64 {
	return d.count(n, key, least, most, 0)
}

// Origin returns a single value as it was written. Its text is "" if there is none.
func (d Document) Origin(n *Node, what string) Origin {
	if d.text(n, what) == "" {
		return Origin{}
	}
	return d.origin(n)
}

// Expr parses an expression, or returns nil.
func (d Document) Expr(n *Node) *expr.Expr {
	if e, err := expr.Parse(n.text); d.report(n, err) {
		return e
	}
	return nil
}

// ReadReferences reads lookups and calendars, which Table and Calendar then resolve. It returns the digests of their files.
func (d Document) ReadReferences(lookups, calendars *Node) (digests []string) {
	d.readCalendars(calendars)
	d.readLookups(lookups)
	for _, t := range d.tables {
		digests = append(digests, t.Digest)
	}
	return digests
}

// Find returns the value of a key, or nil. It checks nothing, and may be called on nil.
func (n *Node) Find(key string) *Node {
	if n != nil {
		for _, e := range n.entries {
			if e.key.text == key {
				return e.value
			}
		}
	}
	return nil
}

// IsSingleQuoted reports whether a value stands between single quotes.
func (n *Node) IsSingleQuoted() bool { return n.style == singleQuoted }

// IsMapping reports whether a value has keys.
func (n *Node) IsMapping() bool { return n.kind == mappingNode }

// IsEmpty reports whether a key has nothing after it.
func (n *Node) IsEmpty() bool { return n.empty() }

// AppendContent adds what a value says, without its comments and layout.
func (n *Node) AppendContent(dst []byte) []byte {
	if n == nil {
		return append(dst, 0)
	}
	dst = wire.AppendText(append(dst, byte(n.kind), byte(n.style)), n.text)
	dst = wire.AppendInt(dst, len(n.items)+len(n.entries))
	for _, item := range n.items {
		dst = item.AppendContent(dst)
	}
	for _, e := range n.entries {
		dst = e.value.AppendContent(e.key.AppendContent(dst))
	}
	return dst
}

// Placeholders checks those of a value, and returns their names. The Document must have Partial values.
func (d Document) Placeholders(n *Node) (names []string) {
	d.fill(n, func(f filling) { names = append(names, f.name) })
	return names
}

// Fill fills in text that Placeholders has passed. In the pattern, what was filled in matches only itself.
func Fill(text string, args Args) (filled, pattern string) {
	args.Partial = true
	l := newLoader("", args)
	l.partition.name = args.Partition
	return l.fill(&node{text: text}, func(filling) {})
}
