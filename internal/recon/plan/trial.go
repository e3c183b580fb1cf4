package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// Trial is a plan whose sides' rows will come from elsewhere.
type Trial struct {
	Path string
	Args Args
	// Lookups are read from these files in place of their own, by name.
	Lookups map[string]Substitute
}

// Substitute is a file that stands in for those of a lookup.
type Substitute struct {
	Path   string // absolute
	IsText bool   // even if the lookup's own files are not
}

// Needs returns the names of the run's values that the plan asks for, those of
// them that do more than choose the sides' inputs, and the names of its lookups.
func (t Trial) Needs() (all, forRules, lookups []string) {
	t.Args.Partial = true
	whole, root := t.read()
	if root == nil {
		return nil, nil, nil
	}
	whole.plan(new(Plan), root)
	t.substitute(root)
	root.entries = slices.DeleteFunc(root.entries, func(e entry) bool { return e.key.text == "write_back" || e.key.text == "breaks" })
	for _, side := range entriesOf(root, "sides") {
		defuseSources(side.value)
	}
	again := func() *loader {
		l := newLoader(t.Path, t.Args)
		l.src = whole.src
		l.plan(new(Plan), root)
		return l
	}
	rest := again()
	if rest.partition.isOwn && !rest.partition.isRead {
		root.entries = slices.DeleteFunc(root.entries, func(e entry) bool { return e.key.text == "partition" })
		rest = again()
	}
	return slices.Sorted(maps.Keys(whole.asked)), slices.Sorted(maps.Keys(rest.asked)), slices.Sorted(maps.Keys(whole.lookups))
}

// Load checks the plan as Load does. It has no digest, being no longer what its file says.
func (t Trial) Load() (*Plan, fault.List) {
	l, root := t.read()
	p := &Plan{File: t.Path, Args: l.args}
	if l.checkArgs(); root != nil {
		t.substitute(root)
		l.plan(p, root)
	}
	return p, l.errors.list(t.Path, "errors")
}

func (t Trial) read() (*loader, *node) {
	l := newLoader(t.Path, t.Args)
	text, err := readFile(t.Path)
	if err != nil {
		l.errors.keep(*unreadable(t.Path, err))
		return l, nil
	}
	return l, l.document(text)
}

func entriesOf(n *node, key string) []entry {
	if i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key.text == key }); i >= 0 {
		return n.entries[i].value.entries
	}
	return nil
}

func (t Trial) substitute(root *node) {
	lookups := entriesOf(root, "lookups")
	for i, lookup := range lookups {
		file, given := t.Lookups[lookup.key.text]
		if !given {
			continue
		}
		edited := *lookup.value // which an alias may share
		edited.entries = nil
		for _, e := range lookup.value.entries {
			switch key := e.key.text; {
			case key == "from":
				e.value = &node{kind: scalarNode, at: e.value.at, text: strings.NewReplacer("{", "{{", "}", "}}").Replace(file.Path)}
			case slices.Contains([]string{"connection", "marker", "checksum"}, key),
				file.IsText && slices.Contains([]string{"sheet", "range", "member"}, key),
				file.IsText && key == "format" && slices.Contains([]string{format.XLSX, format.Parquet}, strings.ToLower(e.value.text)):
				continue
			}
			edited.entries = append(edited.entries, e)
		}
		lookups[i].value = &edited
	}
}

func defuseSources(side *node) {
	for _, e := range side.entries {
		if slices.Contains([]string{"from", "query", "connection", "marker", "checksum"}, e.key.text) {
			defuse(e.value)
		}
	}
}

// defuse takes the placeholders and parameters out of a value.
func defuse(n *node) {
	n.text = strings.NewReplacer("{", "_", "}", "_", ":", "_").Replace(n.text)
	for _, item := range n.items {
		defuse(item)
	}
	for _, e := range n.entries {
		defuse(e.value)
	}
}
