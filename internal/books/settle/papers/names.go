package papers

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tieout/tieout/internal/digest"
)

var reservedByWindows = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com[0-9]|lpt[0-9])$`)

// fileNames returns a name for each party that is safe on every system, and that differs from the
// others even where letter case does not count. One that had to change ends in ~ and a digest.
func fileNames(parties []string) []string {
	const longest = 100 // bytes
	names, keys, uses := make([]string, len(parties)), make([]string, len(parties)), map[string]int{}
	for i, party := range parties {
		var b strings.Builder
		for _, c := range party {
			if b.Len() >= longest {
				break
			}
			if !unicode.In(c, unicode.Letter, unicode.Digit, unicode.Mark) && (c != '-' || b.Len() == 0) {
				c = '_'
			}
			b.WriteRune(c)
		}
		names[i], keys[i] = b.String(), norm.NFKC.String(cases.Fold().String(strings.ToUpper(b.String())))
		if names[i] == party {
			uses[keys[i]]++
		}
	}
	for i, party := range parties {
		if names[i] != party || uses[keys[i]] > 1 || reservedByWindows.MatchString(party) {
			names[i] += "~" + digest.Of([]byte(party))[:16]
		}
	}
	return names
}
