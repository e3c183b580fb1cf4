package likeness

import (
	"slices"
	"strings"
)

// Legal forms say what kind of firm a name is, and not which. docs/names.md lists them too.
var (
	// anywhere are left out wherever they stand as a word. "and" is here because & is punctuation.
	anywhere = wordSet(`and ltd ltda llc llp plc inc corp pty pte pvt gmbh mbh ohg kgaa sarl sas srl spa bvba aps oyj
		sdn bhd ооо оао зао пао`)
	// atEnd are as likely to be initials when they come earlier.
	atEnd = wordSet("co lp ag kg ug sa sl bv nv ab as oy kk")
	// spelledOut are long enough to be known in spite of one slip.
	spelledOut = runeLists("limited company corporation incorporated aktiengesellschaft")

	// unspaced are found inside words, the first that fits. At a name's end, those of four or more may have one slip.
	unspaced = runeLists(`股份有限公司 有限责任公司 有限責任公司 有限公司 股份公司 有限合伙 普通合伙 公司
		株式会社 有限会社 合同会社 주식회사 유한회사`)
	// cutOff is what a bank's narrow field leaves of 有限公司.
	cutOff = runeLists("股份有限 有限责任 有限")

	unspacedStarts = func() (starts [256]bool) {
		for _, form := range unspaced {
			starts[uint8(form[0])] = true
		}
		return starts
	}()
)

// shortWord holds a word of up to four letters.
type shortWord [4]rune

func runeLists(words string) (lists [][]rune) {
	for word := range strings.FieldsSeq(words) {
		lists = append(lists, []rune(word))
	}
	return lists
}

// A sieve answers quickly for most words that are not in it.
type sieve struct {
	words  map[shortWord]bool
	starts [256]bool
}

func wordSet(words string) *sieve {
	s := &sieve{words: map[shortWord]bool{}}
	for _, word := range runeLists(words) {
		var key shortWord
		copy(key[:], word)
		s.words[key], s.starts[uint8(word[0])] = true, true
	}
	return s
}

func (s *sieve) has(word []rune) bool {
	var key shortWord
	return s.starts[uint8(word[0])] && copy(key[:], word) == len(word) && s.words[key]
}

// dropLegalWords leaves a name whole if it has no other words.
func (n *Name) dropLegalWords() {
	words := n.words
	for len(words) > 0 && (atEnd.has(words[len(words)-1]) || isLegal(words[len(words)-1])) {
		words = words[:len(words)-1]
	}
	if len(words) > 0 {
		n.words = slices.DeleteFunc(words, isLegal)
	}
}

func isLegal(word []rune) bool {
	return anywhere.has(word) || slices.ContainsFunc(spelledOut, func(form []rune) bool { return withinOneEdit(word, form) })
}

// dropUnspacedForms leaves a name whole if it has nothing else.
func (n *Name) dropUnspacedForms() {
	if slices.Max(n.letters) < 0x4e00 {
		return
	}
	letters, kept := n.letters[:len(n.letters)-unspacedEnding(n.letters)], 0
	for i := 0; i < len(letters); {
		if size := unspacedAt(letters[i:]); size > 0 {
			i += size
			continue
		}
		n.letters[kept], n.opens[kept] = letters[i], n.opens[i]
		kept, i = kept+1, i+1
	}
	if kept > 0 {
		n.letters, n.opens = n.letters[:kept], n.opens[:kept]
	}
}

func unspacedAt(letters []rune) int {
	if unspacedStarts[uint8(letters[0])] {
		for _, form := range unspaced {
			if slices.Equal(letters[:min(len(form), len(letters))], form) {
				return len(form)
			}
		}
	}
	return 0
}

// unspacedEnding returns the length of the legal form that ends a name, mistyped or cut off though it may be.
func unspacedEnding(letters []rune) int {
	ending := func(size int) []rune { return letters[max(len(letters)-size, 0):] }
	exact := func(forms [][]rune) int {
		for _, form := range forms {
			if slices.Equal(ending(len(form)), form) {
				return len(form)
			}
		}
		return 0
	}
	found := max(exact(unspaced), exact(cutOff))
	for _, form := range unspaced {
		if len(form) < 4 || len(form) <= found {
			break
		}
		// The shortest reading first, so that no character of the name goes with it.
		for size := len(form) - 1; size <= len(form)+1; size++ {
			if end := ending(size); len(end) > found && withinOneEdit(end, form) {
				return len(end)
			}
		}
	}
	return found
}

func withinOneEdit(a, b []rune) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) != len(b) {
		return len(a)+1 == len(b) && isPart(a, b)
	}
	for i := range a {
		if a[i] != b[i] {
			swapped := i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i]
			return slices.Equal(a[i+1:], b[i+1:]) || swapped && slices.Equal(a[i+2:], b[i+2:])
		}
	}
	return true
}
