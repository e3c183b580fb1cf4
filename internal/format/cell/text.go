package cell

import "strings"

// text is the unread part of a value. Its methods consume what they match, and
// nothing when they do not match.
type text string

// digits reads up to most digits, and says how many there were.
func (t *text) digits(most int) (value, n int) {
	s := *t
	for n < most && n < len(s) && isDigit(s[n]) {
		value = value*10 + int(s[n]-'0')
		n++
	}
	*t = s[n:]
	return value, n
}

func (t *text) take(prefix string) bool {
	rest, ok := strings.CutPrefix(string(*t), prefix)
	*t = text(rest)
	return ok
}

// takeAny reads the first of the words that is there, in either case, and
// returns its index or -1.
func (t *text) takeAny(words ...string) int {
	for i, w := range words {
		if len(*t) >= len(w) && strings.EqualFold(string((*t)[:len(w)]), w) {
			*t = (*t)[len(w):]
			return i
		}
	}
	return -1
}

func (t *text) spaces() bool {
	before := len(*t)
	for *t != "" && !isDigit((*t)[0]) && (t.take(" ") || t.take("\u00a0") || t.take("\u202f")) {
	}
	return len(*t) < before
}

var (
	months = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// name reads one of the names, or three or more of its first letters, and
// returns its number from 1, or 0.
func (t *text) name(names []string) int {
	n := leading(string(*t), isLetter)
	if n < 3 {
		return 0
	}
	for i, name := range names {
		if n <= len(name) && strings.EqualFold(string((*t)[:n]), name[:n]) {
			*t = (*t)[n:]
			return i + 1
		}
	}
	return 0
}
