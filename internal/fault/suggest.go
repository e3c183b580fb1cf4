package fault

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns a mend that offers the known name closest to a mistyped
// one, or "" if none is close.
func DidYouMean(name string, known []string) string {
	const longest = 200 // edit distance is quadratic, and nobody mistypes a name this long
	if len(name) > longest {
		return ""
	}
	best, least := "", max(2, utf8.RuneCountInString(name)/3)+1
	for _, k := range known {
		if len(k) > longest {
			continue
		}
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k))
		if d < least && d < max(utf8.RuneCountInString(name), utf8.RuneCountInString(k)) {
			best, least = k, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}
