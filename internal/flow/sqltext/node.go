package sqltext

import (
	"encoding/json"
	"slices"
)

// node is an object in the JSON that a parser gives. A field that is missing reads as empty.
type node map[string]any

func (p *parsing) decode(tree []byte) (n node) {
	if json.Unmarshal(tree, &n) != nil { // it is sound, so it is too deep
		p.refuseDepth()
	}
	return n
}

func (p *parsing) refuseDepth() {
	p.refuse(0, "the query is nested too deeply, or has too long a chain of operators", "split it into several tasks")
}

func (n node) node(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) flag(key string) bool { return n[key] == true }

func (n node) list(key string) []any {
	list, _ := n[key].([]any)
	return list
}

func (n node) nodes(key string) (all []node) {
	for _, value := range n.list(key) {
		child, _ := value.(map[string]any)
		all = append(all, child)
	}
	return all
}

// rest returns the values of all other fields, in a fixed order. Going through them too means
// that a field which a later parser adds can hide nothing.
func (n node) rest(taken ...string) (values []any) {
	var keys []string
	for key := range n {
		switch n[key].(type) {
		case map[string]any, []any:
			if !slices.Contains(taken, key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		values = append(values, n[key])
	}
	return values
}

// located returns the token at the offset in one of a node's fields.
func (p *parsing) located(n node, key string) int {
	offset, known := n[key].(float64)
	if !known {
		return nowhere
	}
	return p.tokenAt(int(offset))
}
