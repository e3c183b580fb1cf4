// Package likeness says how alike two names are, and whether a text mentions a reference.
package likeness

import "strings"

// Places is how many decimal places a score has, and Same the score of names that are alike in all.
const (
	Places = 4
	Same   = 10_000
)

// Scorer compares names. The zero value is ready, for one goroutine.
type Scorer struct{}

// Score returns from 0 to Same, or false if a name has nothing to compare.
func (*Scorer) Score(a, b string) (score int, ok bool) {
	if strings.EqualFold(a, b) {
		score = Same
	}
	return score, a != "" && b != ""
}

// ContainsWord reports whether part stands in text, and is not the piece of a longer word or number there.
func ContainsWord(text, part string) bool {
	return part != "" && strings.Contains(" "+text+" ", " "+part+" ")
}
