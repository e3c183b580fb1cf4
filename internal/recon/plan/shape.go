package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// The readers in this file check that a value has the shape that its key asks
// for. Each takes a missing (nil) or broken value and says nothing about it.

// settings is a mapping whose keys are known.
type settings struct {
	what    string
	at      int
	values  map[string]*node
	unknown bool // it has a key that could have been meant for any other
	hides   bool // and a list or a mapping under that key
	unread  bool // it names a format that this version does not read
}

func (m *settings) get(key string) *node { return m.values[key] }

func (l *loader) place(n *node) fault.Place { return l.src.place(n.at) }

func absent(n *node) bool { return n == nil || n.kind == brokenNode }

func (n *node) describe() string {
	switch {
	case n.kind == listNode:
		return "a list"
	case n.kind == mappingNode:
		return "a mapping"
	case n.empty():
		return "empty"
	}
	return excerpt(n.text)
}

func (l *loader) mapping(n *node, what string, keys ...string) *settings {
	if absent(n) {
		return nil
	}
	if n.kind != mappingNode {
		l.fail(l.place(n), fmt.Sprintf("%s must be a mapping, but this is %s", what, n.describe()),
			cmp.Or(mendFullWidth(n.text), "write key: value lines; its keys are "+series(keys, "and")))
		return nil
	}
	m := &settings{what: what, at: n.at, values: map[string]*node{}}
	var strays []entry
	for _, e := range n.entries {
		if slices.Contains(keys, e.key.text) {
			m.values[e.key.text] = e.value
		} else {
			strays = append(strays, e)
		}
	}
	for _, e := range strays {
		l.fail(l.place(e.key), fmt.Sprintf("%s has no key %s", what, fault.Quote(e.key.text)),
			cmp.Or(mendFullWidth(e.key.text), l.suggest(e.key.text, keys, "its keys are "+series(keys, "and"))))
		// Reading on under the key that was meant finds the errors below it.
		switch meant := nearest(e.key.text, keys); {
		case meant == "" || m.values[meant] != nil:
			m.unknown, m.hides = true, m.hides || e.value.kind != scalarNode
		case e.value.kind == scalarNode:
			m.values[meant] = &node{at: e.value.at}
		default:
			m.values[meant] = e.value
		}
	}
	return m
}

// nearest returns the word that fault.DidYouMean would offer, or "".
func nearest(word string, known []string) string {
	offer := fault.DidYouMean(word, known)
	for _, k := range known {
		if strings.Contains(offer, strconv.Quote(k)) {
			return k
		}
	}
	return ""
}

// need returns the value of a key that must be there.
func (l *loader) need(m *settings, key, mend string) *node {
	n := m.get(key)
	if n == nil && !m.unknown {
		l.fail(l.src.place(m.at), fmt.Sprintf("%s lacks the key %q", m.what, key), mend)
	}
	return n
}

// list returns the entries of a list. A single value is a list of one.
func (l *loader) list(n *node) []*node {
	switch {
	case absent(n) || n.empty():
		return nil
	case n.kind == listNode:
		return n.items
	}
	return []*node{n}
}

// filledList is list for a key that makes no sense empty, or endlessly long.
func (l *loader) filledList(n *node, key string, most int, mend string) []*node {
	items := l.list(n)
	if len(items) == 0 && !absent(n) {
		l.fail(l.place(n), key+" is empty", mend)
	}
	if len(items) > most {
		l.fail(l.place(items[most]), fmt.Sprintf("%s has more than %d entries", key, most), "shorten it")
		return nil
	}
	return items
}

// text returns a scalar that is not blank, or "".
func (l *loader) text(n *node, what string) string {
	switch {
	case absent(n):
	case n.empty():
		l.fail(l.place(n), what+" is empty", "give it a value, or remove it")
	case n.kind == scalarNode:
		return n.text
	case l.src.at(n.at) == '{' || l.src.at(n.at) == '[':
		l.fail(l.place(n), fmt.Sprintf("%s must be a single value, but YAML reads this as %s", what, n.describe()), "put it in quotes if the brackets are part of it")
	default:
		l.fail(l.place(n), fmt.Sprintf("%s must be a single value, but this is %s", what, n.describe()), `write one value, in quotes if it holds ": "`)
	}
	return ""
}

// label returns a name that results can print on one line, or "".
func (l *loader) label(n *node, what string) string {
	name := strings.TrimSpace(l.text(n, what))
	if strings.ContainsFunc(name, invisible) {
		l.fail(l.place(n), fmt.Sprintf("%s %s holds a line break or a control character", what, fault.Quote(name)), "remove it")
		return ""
	}
	return name
}

// choice returns one of some words, in lower case, or "".
func (l *loader) choice(n *node, key string, words ...string) string {
	word := strings.TrimSpace(l.text(n, key))
	if lower := strings.ToLower(word); word == "" || slices.Contains(words, lower) {
		return lower
	}
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = strconv.Quote(w)
	}
	l.fail(l.place(n), fmt.Sprintf("%s cannot be %s", key, fault.Quote(word)), l.suggest(word, words, "write "+series(quoted, "or")))
	return ""
}

// count returns a whole number within bounds, or else the fallback.
func (l *loader) count(n *node, key string, least, most, fallback int64) int64 {
	text := l.text(n, key)
	if text == "" {
		return fallback
	}
	v, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || v < least || v > most {
		mend := fmt.Sprintf("write a whole number, %d or more", least)
		if v >= most {
			mend = fmt.Sprintf("write at most %d", most)
		}
		l.fail(l.place(n), fmt.Sprintf("%s cannot be %s", key, fault.Quote(text)), mend)
		return fallback
	}
	return v
}

// series spells "a, b and c".
func series(words []string, conjunction string) string {
	const most = 40
	last := len(words) - 1
	switch {
	case last < 1:
		return strings.Join(words, "")
	case last >= most:
		return fmt.Sprintf("%s %s %d more", strings.Join(words[:most], ", "), conjunction, len(words)-most)
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
