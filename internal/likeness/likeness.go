// Package likeness says how alike two names are, and whether a text mentions a reference.
//
// A name has one or two forms, and a score is the best of any form of one name
// against any of the other. It is symmetric and made of integers only. MostEdits
// and CanBePart say all that a score implies, so that an index can be exact.
package likeness

// Places is how many decimal places a score has, and Same the score of names that are alike in all.
const (
	Places = 4
	Same   = 10_000
)

// shortestPart keeps 王伟 from passing for a short way to write 王伟明.
const shortestPart = 4

// Scorer compares names. The zero value is ready, for one goroutine.
type Scorer struct {
	a, b    Name
	pattern Pattern
}

// Score returns from 0 to Same, or false if a name has nothing to compare.
func (s *Scorer) Score(a, b string) (score int, ok bool) {
	as, bs := s.a.Forms(a), s.b.Forms(b)
	for _, x := range as {
		s.pattern.Set(x)
		for _, y := range bs {
			if score = max(score, s.pattern.Score(y)); score == Same {
				return Same, true
			}
		}
	}
	return score, len(as) > 0 && len(bs) > 0
}

// Score compares the pattern's form with another.
func (p *Pattern) Score(form []rune) int {
	short, long := p.form, form
	if len(short) > len(long) {
		short, long = long, short
	}
	if len(short) >= shortestPart && isPart(short, long) {
		return partScore(len(short), len(long)) // never less than its edits would give
	}
	return editScore(len(long), p.edits(form))
}

// editScore is the share of a length that needs no edit. Past the tenth, such characters
// count an eighth, so that words which many names have do not outweigh the one that differs.
func editScore(length, edits int) int {
	kept := length - edits
	eighths := kept + 7*min(kept, 10)
	return eighths * Same / (eighths + 8*edits)
}

// isPart reports whether short is long with one stretch left out.
func isPart(short, long []rune) bool {
	i := 0
	for i < len(short) && short[i] == long[i] {
		i++
	}
	for gap := len(long) - len(short); i < len(short) && short[i] == long[i+gap]; {
		i++
	}
	return i == len(short)
}

func partScore(short, long int) int { return 2 * short * Same / (short + long) }

// MostEdits returns how many edits may lie between forms that score at least least, if the longer has this length.
func MostEdits(length, least int) (edits int) {
	for edits < length && editScore(length, edits+1) >= least {
		edits++
	}
	return edits
}

// CanBePart reports whether forms of these lengths score at least least, whatever
// the edits, if the shorter is the longer with one stretch left out.
func CanBePart(a, b, least int) bool {
	return min(a, b) >= shortestPart && partScore(min(a, b), max(a, b)) >= least
}
