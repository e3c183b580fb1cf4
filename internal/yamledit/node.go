package yamledit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

type Kind uint8

const (
	Scalar Kind = iota
	List
	Mapping
	Alias
)

// Node is a value as it is written: aliases and merge keys are not resolved.
// Its methods work on nil, which stands for a value that is absent.
type Node struct {
	Kind   Kind
	Text   string  // of a scalar, or the anchor that an alias names
	Key    string  // under which it stands in a mapping
	Items  []*Node // of a list or a mapping
	Anchor string
	// Line and Column count from 1, and are of its key if it has one.
	Line, Column int

	style yaml.Style
	bare  bool // a JSON number, boolean or null, which takes no quotes
	// Offsets in the text: of the key or dash, past the key, past the colon or dash, and around the value.
	lead, keyEnd, mark, start, end int
}

// Parse reads a text's one document. An empty one is an empty mapping.
func Parse(text string) (*Node, error) {
	var d document
	err := d.load(strings.TrimPrefix(text, bom))
	return d.root, err
}

// Get returns the value under a key, or nil.
func (n *Node) Get(key string) *Node {
	if i := n.index(key); i >= 0 {
		return n.Items[i]
	}
	return nil
}

// Each returns a list's items, or a single value as a list of one.
func (n *Node) Each() []*Node {
	switch {
	case n == nil || n.blank():
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// String returns a scalar's text, and nothing for any other node.
func (n *Node) String() string {
	if n == nil || n.Kind != Scalar {
		return ""
	}
	return n.Text
}

func (n *Node) index(key string) int {
	if n == nil || n.Kind != Mapping {
		return -1
	}
	return slices.IndexFunc(n.Items, func(item *Node) bool { return item.Key == key })
}

// blank tells a key or a dash with nothing after it.
func (n *Node) blank() bool { return n.Kind == Scalar && n.start == n.end && n.Text == "" }

func (n *Node) collection() bool { return n.Kind == List || n.Kind == Mapping }
func (n *Node) flow() bool       { return n.style&yaml.FlowStyle != 0 }

// inline tells a value that is written without the help of indentation.
func (n *Node) inline() bool {
	return n.flow() || !n.collection() && n.style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0
}

func (n *Node) anchored() bool {
	return n.Anchor != "" || slices.ContainsFunc(n.Items, (*Node).anchored)
}

// same compares values. The keys of a and b themselves are their parents' matter.
func same(a, b *Node) bool {
	return a.Kind == b.Kind && a.Text == b.Text && a.Anchor == b.Anchor &&
		slices.EqualFunc(a.Items, b.Items, func(x, y *Node) bool { return (a.Kind == List || x.Key == y.Key) && same(x, y) })
}

// fromJSON keeps the order of keys and the digits of numbers.
func fromJSON(raw json.RawMessage) (*Node, error) {
	if !json.Valid(raw) {
		return nil, errors.New("not JSON")
	}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	return nextJSON(tokens, 0)
}

func nextJSON(tokens *json.Decoder, depth int) (*Node, error) {
	token, err := tokens.Token()
	if err != nil || depth > maxDepth {
		return nil, errors.Join(err, errors.New("unusable JSON"))
	}
	n := &Node{Kind: List}
	switch t := token.(type) {
	case nil:
		return &Node{Text: "null", bare: true}, nil
	case string:
		return &Node{Text: t}, nil
	case json.Delim:
		if t == '{' {
			n.Kind = Mapping
		}
	default:
		return &Node{Text: fmt.Sprint(t), bare: true}, nil
	}
	seen := map[string]bool{}
	for tokens.More() {
		var key string
		if n.Kind == Mapping {
			if token, err = tokens.Token(); err != nil {
				return nil, err
			}
			if key, _ = token.(string); seen[key] {
				return nil, errors.New("a key is given twice")
			}
			seen[key] = true
		}
		item, err := nextJSON(tokens, depth+1)
		if err != nil {
			return nil, err
		}
		item.Key = key
		n.Items = append(n.Items, item)
	}
	_, err = tokens.Token()
	return n, err
}
