package plan

import "iter"

// Entries yields a mapping's keys and values as they are written. It checks nothing, and may be called on nil.
func (n *Node) Entries() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for i := 0; n != nil && i < len(n.entries); i++ {
			if !yield(n.entries[i].key.text, n.entries[i].value) {
				return
			}
		}
	}
}
