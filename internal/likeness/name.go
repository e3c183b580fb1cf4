package likeness

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Longest is the most characters in a form. The last stands for all that a longer name has from there on.
const Longest = 128

// Name works out the forms of names. The zero value is ready, for one goroutine.
type Name struct {
	text    []byte // what forms was made from
	forms   [][]rune
	letters []rune
	opens   []bool // for each letter, whether a word starts there
	between bool   // the next letter starts a word
	words   [][]rune
	written []rune
	sorted  []rune
}

// Forms returns the letters and digits of a name without its legal form: as written,
// and with the words sorted if that differs. They have one length, and are valid
// until the next call. A text with no letter or digit has none.
func (n *Name) Forms(text string) [][]rune {
	if text == string(n.text) {
		return n.forms
	}
	n.text, n.forms = append(n.text[:0], text...), n.forms[:0]
	if n.read(text); len(n.letters) == 0 {
		return n.forms
	}
	n.dropUnspacedForms()
	n.split()
	n.dropLegalWords()
	n.written = join(n.written[:0], n.words)
	n.forms = append(n.forms, n.written)
	slices.SortFunc(n.words, slices.Compare)
	if n.sorted = join(n.sorted[:0], n.words); !slices.Equal(n.sorted, n.written) {
		n.forms = append(n.forms, n.sorted)
	}
	return n.forms
}

// read keeps the letters and digits, in lower case and without accents.
func (n *Name) read(text string) {
	n.letters, n.opens, n.between = n.letters[:0], n.opens[:0], true
	for i, c := range text {
		var parts []byte
		if c >= utf8.RuneSelf && !isCommonHan(c) && !unicode.IsSymbol(c) { // ™ is not TM
			parts = norm.NFKD.PropertiesString(text[i:]).Decomposition()
		}
		if parts == nil {
			n.fold(c)
		}
		for len(parts) > 0 {
			part, size := utf8.DecodeRune(parts)
			n.fold(part)
			parts = parts[size:]
		}
	}
}

// plainSpellings are for the letters that Unicode does not take apart.
var plainSpellings = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'þ': "th", 'ø': "o", 'đ': "d", 'ð': "d", 'ł': "l", 'ħ': "h",
}

func (n *Name) fold(c rune) {
	switch {
	case 'a' <= c && c <= 'z', '0' <= c && c <= '9', isCommonHan(c):
		n.add(c)
	case 'A' <= c && c <= 'Z':
		n.add(c + 'a' - 'A')
	case c == '\'', c == '’', c == 'ʼ', c == '`': // O'Brien is one word
	case c < utf8.RuneSelf:
		n.between = true
	case unicode.In(c, unicode.Inherited, unicode.Cf): // accents, and what does not print
	case unicode.In(c, unicode.L, unicode.N, unicode.M):
		c = unicode.ToLower(unicode.ToUpper(c))
		plain, ok := plainSpellings[c]
		if !ok {
			n.add(c)
		}
		for _, c := range plain {
			n.add(c)
		}
	default:
		n.between = true
	}
}

func isCommonHan(c rune) bool { return 0x4e00 <= c && c <= 0x9fff }

func (n *Name) add(c rune) {
	n.letters, n.opens, n.between = append(n.letters, c), append(n.opens, n.between), false
}

// split finds the words. Initials in a row are one, so that S.A. is SA.
func (n *Name) split() {
	n.words = n.words[:0]
	start, afterInitial := 0, false
	for end := 1; end <= len(n.letters); end++ {
		if end < len(n.letters) && !n.opens[end] {
			continue
		}
		initial := end-start == 1 && 'a' <= n.letters[start] && n.letters[start] <= 'z'
		if last := len(n.words) - 1; initial && afterInitial {
			n.words[last] = n.words[last][:len(n.words[last])+1]
		} else {
			n.words = append(n.words, n.letters[start:end])
		}
		start, afterInitial = end, initial
	}
}

func join(form []rune, words [][]rune) []rune {
	for _, word := range words {
		form = append(form, word...)
	}
	if len(form) <= Longest {
		return form
	}
	// A private-use character, which no name keeps, so that texts that differ only late are not the same.
	var rest uint64
	for _, c := range form[Longest-1:] {
		rest = (rest + uint64(c)) * 0x9e3779b97f4a7c15
		rest ^= rest >> 32
	}
	return append(form[:Longest-1], 0xf0000+rune(rest%0x20000))
}
