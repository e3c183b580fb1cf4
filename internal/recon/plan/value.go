package plan

// IsList reports whether a value has entries without keys.
func (n *Node) IsList() bool { return n.kind == listNode }

// IsBare reports whether a value is a single one with no quotes, which other programs may take for a number.
func (n *Node) IsBare() bool { return n.kind == scalarNode && n.style == plain }

// Written returns a single value untrimmed. It checks nothing, and may be called on nil.
func (n *Node) Written() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Items returns the entries of a list, which may be none.
func (n *Node) Items() []*Node { return n.items }
