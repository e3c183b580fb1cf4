package yamledit

import (
	"fmt"
	"slices"
)

// place is as far as a path leads.
type place struct {
	parent, node *Node
	rest         path // the steps that node does not have
	single       bool // the last step took node as a list of one
}

func (d *document) find(at path) (place, error) {
	p := place{node: d.root}
	for i, step := range at {
		n := p.node
		if n.Kind == Alias || n.Anchor != "" {
			return p, shared(at)
		}
		index, isIndex := step.(int)
		switch key, _ := step.(string); {
		case n.blank():
			index = -1
		case isIndex && n.Kind != List:
			if index == 0 {
				p.single = true
				continue
			}
			index = -1
		case !isIndex && n.Kind != Mapping:
			return p, refusal(at, fmt.Sprintf("what should hold the key %q is not a mapping", key), "set the whole value instead")
		case !isIndex:
			index = n.index(key)
		}
		if index < 0 || index >= len(n.Items) {
			p.rest = at[i:]
			return p, nil
		}
		p = place{parent: n, node: n.Items[index]}
	}
	return p, nil
}

func shared(at path) error {
	return refusal(at, "it is shared through an anchor (&), an alias (*) or a merge (<<)", "change it in the YAML text")
}

func absent(at path) error {
	return refusal(at, "there is no such entry", "read the text again, as it may have changed")
}

func (d *document) set(at path, value *Node, after string) error {
	p, err := d.find(at)
	switch {
	case err != nil:
		return err
	case len(p.rest) > 0:
		return d.create(at, p, value, after)
	case same(p.node, value):
		return nil
	case p.node.Anchor == "" && p.node.Kind == value.Kind && len(p.node.Items) > 0 && len(value.Items) > 0:
		return d.merge(at, p.node, value)
	}
	return d.replace(at, p, value)
}

// merge turns one collection into another entry by entry, which keeps the comments inside.
func (d *document) merge(at path, was, value *Node) error {
	old, items := slices.Clone(was.Items), value.Items
	if value.Kind == Mapping {
		after := ""
		for _, item := range items {
			if err := d.set(at.with(item.Key), item, after); err != nil {
				return err
			}
			after = item.Key
		}
		for _, item := range old {
			if value.Get(item.Key) == nil {
				if err := d.delete(at.with(item.Key)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	i := 0
	for ; len(old) > 0 && len(items) > 0 && same(old[0], items[0]); i++ {
		old, items = old[1:], items[1:]
	}
	for len(old) > 0 && len(items) > 0 && same(old[len(old)-1], items[len(items)-1]) {
		old, items = old[:len(old)-1], items[:len(items)-1]
	}
	for k := range max(len(old), len(items)) {
		var err error
		switch {
		case k >= len(items):
			err = d.delete(at.with(i + len(items)))
		case k >= len(old):
			err = d.insert(at.with(i+k), items[k])
		default:
			err = d.set(at.with(i+k), items[k], "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// create adds value at a path that ends early, inside the parents that are missing.
func (d *document) create(at path, p place, value *Node, after string) error {
	n, step := p.node, p.rest[0]
	if len(p.rest) > 1 && n.Get("<<") != nil {
		return shared(at)
	}
	inside := p.rest[1:]
	if n.blank() {
		inside = p.rest
	}
	for _, step := range slices.Backward(inside) {
		parent := &Node{Kind: List, Items: []*Node{value}}
		if key, ok := step.(string); ok {
			parent.Kind, value.Key = Mapping, key
		} else if step != 0 && step != -1 {
			return absent(at)
		}
		value = parent
	}
	if n.blank() {
		return d.replace(at, p, value)
	}
	key, ok := step.(string)
	if !ok {
		if step != -1 && step != len(n.Each()) {
			return absent(at)
		}
		return d.insert(at[:len(at)-len(p.rest)].with(-1), value)
	}
	value.Key = key
	if i := n.index(after); i >= 0 {
		return d.add(at, p, i+1, value)
	}
	return d.add(at, p, len(n.Items), value)
}

func (d *document) insert(at path, value *Node) error {
	index, ok := at[len(at)-1].(int)
	if !ok {
		return refusal(at, "insert needs a path that ends with an index", "use set to add a key")
	}
	p, err := d.find(at[:len(at)-1])
	n := p.node
	switch {
	case err != nil:
		return err
	case len(p.rest) > 0 || n.blank():
		return d.set(at, value, "")
	case n.Anchor != "" || n.Kind == Alias:
		return shared(at)
	case index < -1 || index > len(n.Each()):
		return absent(at)
	case n.Kind != List:
		if err := d.enlist(at, p); err != nil {
			return err
		}
		return d.insert(at, value)
	case index == -1:
		index = len(n.Items)
	}
	return d.add(at, p, index, value)
}

func (d *document) delete(at path) error {
	p, err := d.find(at)
	_, byKey := at[len(at)-1].(string)
	switch {
	case err != nil:
		return err
	case len(p.rest) > 0 && p.node.Get("<<") != nil:
		return shared(at)
	case len(p.rest) > 0 && byKey:
		return nil
	case len(p.rest) > 0:
		return absent(at)
	case p.single:
		return d.replace(at, p, &Node{Kind: List})
	case p.node.anchored():
		return shared(at)
	}
	return d.remove(at, p)
}

func (d *document) move(at path, to int) error {
	p, err := d.find(at)
	switch {
	case err != nil:
		return err
	case len(p.rest) == 0 && p.single && to == 0:
		return nil
	case len(p.rest) > 0 || p.single || to < 0 || to >= len(p.parent.Items):
		return absent(at)
	}
	return d.reorder(at, p, to)
}

func (d *document) rename(at path, key string) error {
	p, err := d.find(at)
	switch {
	case err != nil:
		return err
	case len(p.rest) > 0 || p.single || p.parent.Kind != Mapping:
		return absent(at)
	case p.node.Key == key:
		return nil
	case p.parent.Get(key) != nil:
		return refusal(at, fmt.Sprintf("there is already a key %q", key), "choose another name")
	}
	p.node.Key = key
	return d.commit(at, func(w writer) string {
		return d.text[:p.node.lead] + w.scalar(&Node{Text: key}, p.parent.flow()) + d.text[p.node.keyEnd:]
	})
}
