package yamledit

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// commit takes the text that splice writes, if it parses to the tree, which
// the caller has changed. A second try spells values in the most guarded way.
func (d *document) commit(at path, splice func(writer) string) error {
	for _, guarded := range []bool{false, true} {
		text := splice(writer{newline: d.newline, guarded: guarded})
		if d.work += len(text); d.work > maxWork {
			return refusal(at, "there are too many edits for a text of this size", "send fewer at a time")
		}
		next := document{work: d.work}
		if next.load(text) == nil && same(next.root, d.root) {
			*d = next
			return nil
		}
	}
	return refusal(at, "the way it is written cannot be changed safely", "change it in the YAML text")
}

func (d *document) column(at int) int { return at - lineStart(d.text, at) }

func (d *document) opensLine(at int) bool {
	return strings.TrimLeft(d.text[lineStart(d.text, at):at], " ") == ""
}

func (d *document) replace(at path, p place, value *Node) error {
	if p.node.anchored() {
		return shared(at)
	}
	old, text := *p.node, d.text
	p.node.Kind, p.node.Text, p.node.Items = value.Kind, value.Text, value.Items
	if old.Kind == Scalar && value.Kind == Scalar {
		value.style = old.style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
	}
	return d.commit(at, func(w writer) string {
		switch {
		case p.parent == nil && old.start == len(text):
			if text != "" && !strings.HasSuffix(text, "\n") {
				return text + d.newline + w.block(value, 0) + d.newline
			}
			return text + w.block(value, 0) + d.newline
		case p.parent == nil:
			return text[:old.start] + w.block(value, 0) + text[old.end:]
		case p.parent.flow() && old.blank() && old.mark == old.keyEnd:
			return text[:old.start] + ": " + w.flow(value) + text[old.end:]
		case p.parent.flow() && old.blank():
			return text[:old.start] + " " + w.flow(value) + text[old.end:]
		case p.parent.flow():
			return text[:old.start] + w.flow(value) + text[old.end:]
		}
		first, rest, tall := strings.Cut(w.value(value, p.parent.Kind, d.column(old.lead), &old), d.newline)
		if !tall && old.inline() && !old.blank() {
			return text[:old.start] + first[1:] + text[old.end:]
		}
		if tall {
			rest = d.newline + rest
		}
		return text[:old.mark] + first + d.remark(&old) + rest + text[lineEnd(text, old.end):]
	})
}

// remark returns the comment on an entry's first line, with the blanks before it.
func (d *document) remark(n *Node) string {
	end := lineEnd(d.text, n.mark)
	switch {
	case n.start > end:
		return d.text[n.mark:end]
	case n.inline():
		return d.text[n.end:lineEnd(d.text, n.end)]
	case n.Kind == Scalar:
		return strings.TrimLeft(d.text[n.start:end], "|>+-0123456789")
	}
	return ""
}

// extent returns a block entry's bytes with its comments: those directly above it, and those indented below it.
func (d *document) extent(parent *Node, i int) (from, to int) {
	n, floor := parent.Items[i], parent.mark
	if i > 0 {
		floor = parent.Items[i-1].end
	}
	from, to = n.lead, lineEnd(d.text, n.end)
	indent := strings.Repeat(" ", d.column(n.lead))
	// What stands above the first key of all is about the whole file.
	for d.opensLine(from) && lineStart(d.text, from) > 0 && (parent != d.root || i > 0) {
		above := lineStart(d.text, max(0, lineStart(d.text, from)-len(d.newline)))
		if above < floor || !strings.HasPrefix(d.text[above:], indent+"#") {
			break
		}
		from = above + len(indent)
	}
	for {
		below := d.text[nextLine(d.text, to):]
		if !strings.HasPrefix(below, indent+" ") || !strings.HasPrefix(strings.TrimLeft(below, " "), "#") {
			return from, to
		}
		to = lineEnd(d.text, nextLine(d.text, to))
	}
}

// add puts value into the collection at p as its entry i.
func (d *document) add(at path, p place, i int, value *Node) error {
	n, text := p.node, d.text
	if len(n.Items) == 0 {
		return d.replace(at, p, &Node{Kind: n.Kind, Items: []*Node{value}})
	}
	beside := n.Items[max(i-1, 0)]
	gap := d.newline + strings.Repeat(" ", d.column(beside.lead))
	from, to := beside.lead, beside.end
	if !n.flow() {
		from, to = d.extent(n, max(i-1, 0))
	} else if d.opensLine(beside.lead) {
		gap = "," + gap
	} else {
		gap = ", "
	}
	n.Items = slices.Insert(n.Items, i, value)
	return d.commit(at, func(w writer) string {
		entry := w.flowEntry(value, n.Kind)
		if !n.flow() {
			entry = w.entry(value, n.Kind, d.column(beside.lead), beside)
		}
		if i == 0 {
			return text[:from] + entry + gap + text[from:]
		}
		return text[:to] + gap + entry + text[to:]
	})
}

func (d *document) remove(at path, p place) error {
	n, parent, text := p.node, p.parent, d.text
	i := slices.Index(parent.Items, n)
	parent.Items = slices.Delete(parent.Items, i, i+1)
	empty, last := writer{}.flow(&Node{Kind: parent.Kind}), i == len(parent.Items)
	return d.commit(at, func(writer) string {
		switch {
		case parent.flow():
			return d.withoutFlowEntry(parent, n, i)
		case d.opensLine(n.lead):
			rest := text[:lineStart(text, n.lead)] + text[nextLine(text, n.end):]
			if len(parent.Items) == 0 && (parent != d.root || parent.Kind == List) {
				return rest[:parent.mark] + " " + empty + rest[parent.mark:]
			}
			return rest
		case last:
			return text[:n.lead] + empty + text[lineEnd(text, n.end):]
		}
		// The entry shares its line with a dash, which passes to what follows.
		return text[:n.lead] + strings.TrimLeft(text[lineEnd(text, n.end):], blanks)
	})
}

// withoutFlowEntry cuts out n, which was entry i of parent, and one comma.
func (d *document) withoutFlowEntry(parent, n *Node, i int) string {
	l := locator{text: d.text}
	before, after := d.text[:n.lead], d.text[n.end:]
	if comma := l.skip(n.end, ""); l.is(comma, ",") {
		after = d.text[n.end:comma] + strings.TrimLeft(d.text[comma+1:], " ")
	} else if i > 0 {
		comma = l.skip(parent.Items[i-1].end, "")
		before = d.text[:comma] + d.text[min(comma+1, n.lead):n.lead]
		if !d.opensLine(n.lead) {
			before = strings.TrimRight(before, " ")
		}
	}
	if rest := strings.TrimSpace(after[:lineEnd(after, 0)]); d.opensLine(n.lead) && (rest == "" || rest[0] == '#') {
		return before[:lineStart(before, len(before))] + after[nextLine(after, 0):]
	}
	if strings.HasPrefix(after, "#") {
		after = " " + after
	}
	return before + after
}

// reorder permutes the entries' bytes, and leaves what lies between them in place.
func (d *document) reorder(at path, p place, to int) error {
	parent := p.parent
	var gaps, bodies []string
	end := 0
	for i, item := range parent.Items {
		from, until := item.lead, item.end
		if !parent.flow() {
			from, until = d.extent(parent, i)
		}
		from = max(from, end)
		gaps, bodies, end = append(gaps, d.text[end:from]), append(bodies, d.text[from:max(from, until)]), max(from, until)
	}
	i := slices.Index(parent.Items, p.node)
	parent.Items, bodies = moved(parent.Items, i, to), moved(bodies, i, to)
	return d.commit(at, func(writer) string {
		var text strings.Builder
		for k, body := range bodies {
			text.WriteString(gaps[k] + body)
		}
		return text.String() + d.text[end:]
	})
}

func moved[T any](list []T, from, to int) []T {
	item := list[from]
	return slices.Insert(slices.Delete(list, from, from+1), to, item)
}

// enlist makes a single value the one item of a list, as it is written.
func (d *document) enlist(at path, p place) error {
	if p.parent == nil {
		return refusal(at, "the document is not a list", "start the path with a key")
	}
	old, text := *p.node, d.text
	*p.node = Node{Kind: List, Key: old.Key, Items: []*Node{&old}}
	return d.commit(at, func(writer) string {
		if p.parent.flow() {
			return text[:old.start] + "[" + text[old.start:old.end] + "]" + text[old.end:]
		}
		lines := strings.SplitAfter(text[old.start:old.end], "\n")
		for i, line := range lines {
			if i > 0 && strings.Trim(line, "\r\n") != "" {
				lines[i] = "  " + line
			}
		}
		item := "- " + strings.Join(lines, "") + text[old.end:]
		if p.parent.Kind == List || d.opensLine(old.start) {
			return text[:old.start] + item
		}
		return text[:old.mark] + d.newline + strings.Repeat(" ", d.column(old.lead)+2) + item
	})
}
