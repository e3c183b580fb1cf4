package plan

import (
	"maps"
	"slices"
	"strings"
)

// Needs returns the names of the run's values that a plan asks for: all of
// them, and those that it would still need if its sides' rows came from elsewhere.
func Needs(path string, args Args) (all, forRules []string) {
	args.Partial = true
	text, err := readFile(path)
	if err != nil {
		return nil, nil
	}
	whole, rest := newLoader(path, args), newLoader(path, args)
	root := whole.document(text)
	if root == nil {
		return nil, nil
	}
	whole.plan(new(Plan), root)
	root.entries = slices.DeleteFunc(root.entries, func(e entry) bool { return e.key.text == "write_back" })
	for _, e := range root.entries {
		if e.key.text == "sides" {
			for _, side := range e.value.entries {
				defuseSources(side.value)
			}
		}
	}
	rest.src = whole.src
	rest.plan(new(Plan), root)
	return slices.Sorted(maps.Keys(whole.asked)), slices.Sorted(maps.Keys(rest.asked))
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
