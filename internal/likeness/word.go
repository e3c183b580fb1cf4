package likeness

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// ContainsWord reports whether part stands in text, and is not the piece of a longer word or number there.
func ContainsWord(text, part string) bool {
	if part == "" {
		return false
	}
	first, _ := utf8.DecodeRuneInString(part)
	last, _ := utf8.DecodeLastRuneInString(part)
	for at := 0; ; at++ {
		i := strings.Index(text[at:], part)
		if i < 0 {
			return false
		}
		at += i
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(part):])
		if !runsOn(before, first) && !runsOn(last, after) {
			return true
		}
	}
}

// runsOn reports whether two neighbours belong to one word or number.
func runsOn(a, b rune) bool { return isSpaced(a) && isSpaced(b) }

// isSpaced reports whether c is a digit, or a letter of a script that puts spaces between words.
// Korean does, but joins its particles to a reference.
func isSpaced(c rune) bool {
	if c < utf8.RuneSelf {
		return unicode.IsLetter(c) || unicode.IsDigit(c)
	}
	return unicode.IsDigit(c) || unicode.In(c, unicode.L, unicode.M) && !unicode.In(c, unicode.Common,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}
