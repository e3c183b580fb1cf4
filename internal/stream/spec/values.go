package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// getter is a mapping, or what stands for one.
type getter interface{ Get(key string) *plan.Node }

// entry is a mapping, or a single value that stands for its first key.
type entry struct {
	node    *plan.Node
	what    string
	first   string
	mapping *plan.Mapping
}

func (l *loader) entry(n *plan.Node, what string, keys ...string) entry {
	e := entry{node: n, what: what, first: keys[0]}
	if n.IsMapping() {
		e.mapping = l.Mapping(n, what, keys...)
	}
	return e
}

func (e entry) Get(key string) *plan.Node {
	switch {
	case e.mapping != nil:
		return e.mapping.Get(key)
	case key == e.first:
		return e.node
	}
	return nil
}

func (l *loader) need(e entry, key, mend string) *plan.Node {
	if e.mapping != nil {
		return l.Need(e.mapping, key, mend)
	}
	if key != e.first {
		l.Fail(e.node, fmt.Sprintf("%s lacks the key %q", e.what, key), fmt.Sprintf("move this to a line of its own under %s:, and %s", e.first, mend))
	}
	return e.Get(key)
}

// refuse reports the keys that mean nothing here.
func (l *loader) refuse(e entry, here string, keys ...string) {
	for _, key := range keys {
		if n := e.Get(key); n != nil {
			l.Fail(n, key+" means nothing for "+here, "remove it")
		}
	}
}

var (
	validName  = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,47}$`)
	notInNames = regexp.MustCompile(`[^a-z0-9_-]+`)
)

func isName(name string) bool { return validName.MatchString(name) }

// nameLike returns the nearest that some text comes to a name.
func nameLike(text string) string {
	return strings.Trim(notInNames.ReplaceAllString(strings.ToLower(text), "-"), "-")
}

// name returns "" for what is no name.
func (l *loader) name(n *plan.Node, of string) string {
	name := l.Label(n, "the name of "+of)
	if name == "" || !l.checkName(n, name, of) {
		return ""
	}
	return name
}

func (l *loader) checkName(n *plan.Node, name, of string) bool {
	if isName(name) {
		return true
	}
	mend := "use up to 48 lower-case letters, digits, - and _, with a letter first"
	if like := nameLike(name); isName(like) {
		mend += ", as in " + like
	}
	l.Fail(n, fmt.Sprintf("%s cannot be called %s", of, fault.Quote(name)), mend)
	return false
}

func (l *loader) count(m getter, key string, most int64, usual int) int {
	if n := l.Count(m.Get(key), key, 1, most); n > 0 {
		return int(n)
	}
	return usual
}

func (l *loader) duration(m getter, key string, least, most, usual time.Duration) time.Duration {
	text := l.Label(m.Get(key), key)
	if text == "" {
		return usual
	}
	d, ok := parseDuration(text)
	switch {
	case !ok:
		l.Fail(m.Get(key), fmt.Sprintf("%s cannot be %s", key, fault.Quote(text)), "write a length of time with its unit, such as 500ms, 30s, 10m, 12h or 7d")
	case d < least || d > most:
		l.Fail(m.Get(key), fmt.Sprintf("%s cannot be %s", key, text), fmt.Sprintf("write from %s to %s", spellDuration(least), spellDuration(most)))
	default:
		return d
	}
	return usual
}

// labels visits the entries of a list, in which none may come twice.
func (l *loader) labels(m getter, key string, most int, visit func(n *plan.Node, text string)) (all []string) {
	seen := map[string]bool{}
	for _, n := range l.List(m.Get(key), key, most) {
		switch text := l.Label(n, "an entry of "+key); {
		case text == "":
		case seen[text]:
			l.Fail(n, fmt.Sprintf("%s has %s twice", key, fault.Quote(text)), "remove one")
		case strings.Contains(text, ",") && !strings.Contains(text, "://"):
			l.Fail(n, fmt.Sprintf("%s holds a comma", fault.Quote(text)), "write a list between brackets, as in [a, b]")
		default:
			seen[text], all = true, append(all, text)
			visit(n, text)
		}
	}
	return all
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}?|\}`)

// template returns text in which all that stands between braces is known.
func (l *loader) template(n *plan.Node, key string, known ...string) string {
	text := l.Label(n, key)
	for _, found := range placeholder.FindAllString(text, -1) {
		if !slices.Contains(known, found) {
			l.Fail(n, fmt.Sprintf("%s cannot have %s in it", key, fault.Quote(found)), suggest(found, known, "use "+strings.Join(known, ", ")))
			return ""
		}
	}
	return text
}

func suggest(name string, known []string, otherwise string) string {
	if guess := fault.DidYouMean(name, known); guess != "" {
		return guess
	}
	return otherwise
}
