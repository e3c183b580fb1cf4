package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// YAML knows nothing of SQL's quotes and parentheses. It ends a bare value at
// " #" or ": " wherever they stand, and at a comma between brackets. This file
// finds the values that it has misread, and says how to quote them.

// cut is a value that YAML does not read as its writer meant it.
type cut struct {
	start, end int
	at         int    // the character that YAML stumbles on
	how        string // what YAML does there; "" if the value is harmless enough to accept
	inFlow     bool   // between [ ] or { }
}

func (c cut) text(s *source) string { return oneLine(string(s.text[c.start:c.end])) }

// parseMending parses the plan. It hides each cut value from the parser and
// tries again, so that one missing pair of quotes does not hide every other
// error. The cuts come back by where they start.
func (l *loader) parseMending() (*yaml.Node, map[int]cut) {
	masked := slices.Clone(l.src.text)
	cuts := map[int]cut{}
	accept := func(found ...cut) {
		for _, c := range found {
			cuts[c.start] = c
			l.reportCut(c)
		}
	}
	docs, err := parseYAML(string(masked))
	for tries := min(200, 2+maxBytes/(len(masked)+1)); ; tries-- {
		if err == nil {
			root := l.onlyDocument(docs)
			if root == nil {
				return nil, nil
			}
			f := cutFinder{source: l.src, known: cuts}
			f.walk(root, false, false)
			if len(f.found) == 0 {
				return root, cuts
			}
			accept(f.found...)
			if tries <= 0 {
				return nil, nil
			}
			mask(masked, f.found)
			docs, err = parseYAML(string(masked))
			continue
		}
		// A guess is right if the parser gets past the place where it stopped,
		// or if it is a second cut that holds it there.
		stopped, cause := l.src.stoppedAt(err), err
		guess, ok := l.src.guessCut(stopped, cuts)
		if ok {
			mask(masked, []cut{guess})
			docs, err = parseYAML(string(masked))
			ok = err == nil || l.src.stoppedAt(err) > stopped || l.src.anotherCut(stopped, guess, cuts)
		}
		if !ok {
			l.syntaxError(cause)
			return nil, nil
		}
		accept(guess)
		if tries <= 0 {
			if l.errors.count == 0 {
				l.syntaxError(cause)
			}
			return nil, nil
		}
	}
}

func (s *source) stoppedAt(err error) int {
	if e, ok := errors.AsType[*yaml.LoadError](err); ok {
		return s.position(e.Mark.Line, e.Mark.Column)
	}
	return 0
}

// anotherCut reports whether a cut besides c would explain a stop at a position.
func (s *source) anotherCut(stopped int, c cut, known map[int]cut) bool {
	known[c.start] = c
	defer delete(known, c.start)
	_, ok := s.guessCut(stopped, known)
	return ok
}

// mask turns values into harmless words of the same length.
func mask(text []rune, cuts []cut) {
	for _, c := range cuts {
		for i := c.start; i < c.end; i++ {
			if !blank(text[i]) {
				text[i] = '_'
			}
		}
	}
}

func (l *loader) reportCut(c cut) {
	if c.how == "" {
		return
	}
	text := c.text(l.src)
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if !strings.ContainsAny(text, `"\`) {
		quoted = `"` + text + `"`
	}
	l.fail(l.src.place(c.at), fmt.Sprintf("YAML %s, in %s", c.how, excerpt(text)), "quote the whole of it: "+excerpt(quoted))
}

// cutFinder looks through a plan that parsed for rules that parsed wrongly.
type cutFinder struct {
	*source
	known map[int]cut
	found []cut
	past  int // values that start earlier have been looked at
}

var ruleKeys = []string{"clean", "when", "then", "where", "agree", "key", "amount", "currency", "check", "by"}

func (f *cutFinder) walk(y *yaml.Node, isRule, inFlow bool) {
	inside := inFlow || y.Style&yaml.FlowStyle != 0
	switch y.Kind {
	case yaml.ScalarNode:
		if isRule {
			f.look(y, inFlow)
		}
	case yaml.SequenceNode:
		for _, item := range y.Content {
			f.walk(item, isRule, inside)
		}
	case yaml.MappingNode:
		for i := 0; i+1 < len(y.Content); i += 2 {
			key := y.Content[i]
			if isRule && i == 0 { // a rule split at ": " has become a mapping
				f.look(key, inside)
			}
			if key.Value != "fields" {
				f.walk(y.Content[i+1], slices.Contains(ruleKeys, key.Value), inside)
			}
		}
	}
}

func (f *cutFinder) look(y *yaml.Node, inFlow bool) {
	if y.Kind != yaml.ScalarNode || y.Style&^yaml.TaggedStyle != 0 || y.Value == "" {
		return
	}
	start := f.skipProperties(f.position(y.Line, y.Column))
	if _, done := f.known[start]; done || start < f.past {
		return
	}
	c := f.scanValue(start, inFlow)
	if f.past = c.end; c.how != "" {
		f.found = append(f.found, c)
	}
}

// guessCut returns the first new cut on the lines up to where the parser
// stopped, which may be some way past the value that misled it.
func (s *source) guessCut(stopped int, known map[int]cut) (cut, bool) {
	const reach = 40 // lines
	last := s.line(stopped)
	depth := 0 // of brackets
	for i := s.lines[max(0, last-reach)]; i <= stopped && i < len(s.text); {
		r := s.at(i)
		switch c, done := known[i]; {
		case done:
			i = c.end
		case blank(r), r == '-' && blank(s.at(i+1)), r == ':' && blank(s.at(i+1)):
			i++
		case r == '#':
			i = s.lineEnd(i)
		case r == '&' || r == '!':
			i = s.skipProperties(i)
		case r == ',' && depth == 0 && s.endsValue(s.skipSpaces(i+1), false):
			return cut{start: i, end: i + 1}, true // separator: , can mean only one thing
		case (r == '|' || r == '>') && depth == 0:
			i = s.skipBlock(i)
		case r == '[', r == '{' && !s.placeholderAt(i):
			i, depth = i+1, depth+1
		case r == ']', r == '}':
			i, depth = i+1, max(depth-1, 0)
		case r == ',':
			i++
		default:
			c := s.scanValue(i, depth > 0)
			// Elsewhere on the lines before, YAML may have read prose as it was meant.
			if c.how != "" && (s.line(c.end) == last || c.inFlow || s.beforeStop(c, stopped)) {
				return c, true
			}
			i = max(c.end, i+1)
		}
	}
	return cut{}, false
}

// beforeStop reports whether the parser stopped within a cut, or ran on from
// a quote that the cut left open.
func (s *source) beforeStop(c cut, stopped int) bool {
	return stopped <= c.end || s.at(c.at) == ':' && strings.ContainsRune(`'"`, s.at(s.skipSpaces(c.at+1)))
}

// skipBlock steps over the lines of a | or > scalar.
func (s *source) skipBlock(i int) int {
	indent := s.ownerColumn(i)
	for i = s.lineEnd(i); i < len(s.text); i = s.lineEnd(i + 1) {
		if first := s.skipSpaces(i + 1); s.at(first) != '\n' && first-(i+1) <= indent {
			break
		}
	}
	return i
}

// ownerColumn returns the column, from 0, of the key or dash that a block
// value belongs to. Lines indented further continue the value.
func (s *source) ownerColumn(value int) int {
	start := s.lines[s.line(value)]
	i := s.skipSpaces(start)
	owner := i - 1
	for i < value && s.at(i) == '-' && blank(s.at(i+1)) {
		owner, i = i, s.skipSpaces(i+1)
	}
	if s.skipProperties(i) < value {
		owner = i
	}
	return owner - start
}

// placeholderAt tells {date}.csv from a mapping between braces.
func (s *source) placeholderAt(i int) bool {
	for i++; s.at(i) != '}'; i++ {
		if blank(s.at(i)) || strings.ContainsRune(`{,"'`, s.at(i)) {
			return false
		}
	}
	return s.at(i-1) != '{'
}

// endsValue reports whether YAML ends a bare value at i.
func (s *source) endsValue(i int, inFlow bool) bool {
	r := s.at(i)
	return r == '\n' || r == '#' && blank(s.at(i-1)) || r == ':' && blank(s.at(i+1)) ||
		inFlow && strings.ContainsRune(",[]{}", r)
}

// scanValue reads the value at start as its writer would, with quotes and
// parentheses holding it together. If YAML reads the same, how is "".
func (s *source) scanValue(start int, inFlow bool) cut {
	c := cut{start: start, end: start, inFlow: inFlow}
	note := func(at int, how string) {
		if c.how == "" {
			c.at, c.how = at, how
		}
	}
	switch first := s.at(start); {
	case first == '\'' || first == '"':
		if c.end = s.quoteEnd(start); s.endsValue(s.skipSpaces(c.end), inFlow) {
			return c
		}
		note(start, "takes the quote at the start for its own, and expects nothing after it closes")
	case strings.ContainsRune("%@`{", first), first == '*' && !s.aliasAt(start):
		note(start, fmt.Sprintf("gives a meaning of its own to %c at the start of a value", first))
	}
	listsNames := inFlow && s.listsNames(start)
	var quote rune
	parens := 0
	for i := start; i < len(s.text); i++ {
		r := s.at(i)
		switch {
		case r == '\n':
			if !s.continues(start, i, inFlow) {
				i = len(s.text)
			}
			continue
		case quote != 0 && s.endsValue(i, inFlow):
			note(i, splitAt(r, "inside quotes"))
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '\'' || r == '"':
			quote = r
		case r == '(':
			parens++
		case r == ')':
			parens--
		case inFlow && r == ',' && parens > 0:
			note(i, splitAt(r, "inside parentheses"))
		case listsNames && r == ',' && s.nameFollows(i+1):
			note(i, splitAt(r, "between its fields"))
		case r == '{' && s.placeholderAt(i) && (inFlow || i == start):
			note(i, "takes { for the start of a mapping")
			for s.at(i) != '}' {
				i++
			}
		case s.endsValue(i, inFlow):
			i = len(s.text)
			continue
		}
		if !blank(r) {
			c.end = i + 1
		}
	}
	if quote != 0 || inFlow && parens > 0 {
		c.how = "" // never closed: that is the rule's own fault, and is reported as such
	}
	return c
}

func splitAt(r rune, where string) string {
	switch r {
	case '#':
		return `cuts the rule short at " #" ` + where + ", taking the rest for a comment"
	case ':':
		return `splits the rule at ": " ` + where + ", taking it for a key"
	}
	return fmt.Sprintf(`splits the rule at "%c" %s, because it stands between brackets`, r, where)
}

// continues reports whether a bare value goes on after the line end at i.
func (s *source) continues(start, i int, inFlow bool) bool {
	first := s.skipSpaces(i + 1)
	if s.at(first) == '#' || s.at(first) == '\n' {
		return false
	}
	return inFlow || first-(i+1) > s.ownerColumn(start)
}

// quoteEnd returns the position after a scalar in YAML's own quotes.
func (s *source) quoteEnd(start int) int {
	quote := s.at(start)
	for i := start + 1; i < len(s.text); i++ {
		switch r := s.at(i); {
		case quote == '"' && r == '\\', quote == '\'' && r == quote && s.at(i+1) == quote:
			i++
		case r == quote:
			return i + 1
		}
	}
	return len(s.text)
}

// aliasAt tells *name from a glob such as *.csv.
func (s *source) aliasAt(i int) bool {
	end := s.wordEnd(i + 1)
	for s.at(end) == '-' {
		end = s.wordEnd(end + 1)
	}
	return end > i+1 && s.endsValue(s.skipSpaces(end), true)
}

// listsNames tells a sum or a dedupe from a condition on a field of that name.
func (s *source) listsNames(i int) bool {
	second := s.word(s.skipSpaces(s.wordEnd(i)))
	return slices.Contains([]string{"sum", "dedupe"}, s.word(i)) &&
		!slices.Contains([]string{"", "is", "in", "not", "like", "ilike", "between", "and", "or"}, second)
}

// nameFollows reports whether what starts at i is one more field of a sum or
// a dedupe, and neither the next rule nor the next key.
func (s *source) nameFollows(i int) bool {
	for i < len(s.text) && blank(s.at(i)) {
		i++
	}
	word := s.word(i)
	if word == "" {
		return false
	}
	return !slices.Contains(ruleWords, word) && s.at(s.wordEnd(i)) != ':'
}

func (s *source) word(i int) string {
	return strings.ToLower(string(s.text[min(i, len(s.text)):min(s.wordEnd(i), len(s.text))]))
}

func (s *source) wordEnd(i int) int {
	for r := s.at(i); r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r); r = s.at(i) {
		i++
	}
	return i
}
