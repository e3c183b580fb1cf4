package plan

import (
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// Outline is a value of a YAML file that goes with a plan, and is read by the same rules.
type Outline struct {
	Place fault.Place
	Key   *Outline // if it stands in a mapping
	Text  string
	Items []*Outline // of a list or a mapping

	IsList, IsMapping bool
	IsQuoted, IsBlock bool
}

// IsScalar reports whether o is a single value.
func (o *Outline) IsScalar() bool { return !o.IsList && !o.IsMapping }

// ReadOutline reads such a file. An empty one is an error, with the given mend.
func ReadOutline(path, mendEmpty string) (*Outline, error) {
	l := newLoader(path, Args{})
	var root *node
	if text, err := readFile(path); err != nil {
		l.fail(fault.Place{File: path}, unreadable(path, err).Problem, "check its path")
	} else {
		root = l.document(text)
	}
	errs := l.errors.list(path, "errors")
	for _, e := range errs {
		if e.Problem == "the plan is empty" {
			e.Mend = mendEmpty
		}
		e.Problem = strings.Replace(e.Problem, "the plan ", "this file ", 1)
	}
	if errs != nil {
		return nil, errs
	}
	return l.outline(root), nil
}

func (l *loader) outline(n *node) *Outline {
	o := &Outline{
		Place: l.place(n), Text: n.text, IsList: n.kind == listNode, IsMapping: n.kind == mappingNode,
		IsQuoted: n.style != plain, IsBlock: n.style == block,
	}
	for _, item := range n.items {
		o.Items = append(o.Items, l.outline(item))
	}
	for _, e := range n.entries {
		value := l.outline(e.value)
		value.Key, o.Items = l.outline(e.key), append(o.Items, value)
	}
	return o
}
