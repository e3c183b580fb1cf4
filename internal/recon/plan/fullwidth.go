package plan

import (
	"regexp"
	"strings"
)

// An East Asian keyboard types ： and ， which YAML takes for part of a word.

// mendFullWidth returns the mend if text has such a mark, or else "".
func mendFullWidth(text string) string {
	var swaps []string
	if strings.Contains(text, "：") {
		swaps = append(swaps, `": " for "："`)
	}
	if strings.Contains(text, "，") {
		swaps = append(swaps, `", " for "，"`)
	}
	if swaps == nil {
		return ""
	}
	return "YAML does not know full-width punctuation, so type " + series(swaps, "and")
}

// swallowedType tells 流水号：text from a heading such as 金额（单位：元）.
var swallowedType = regexp.MustCompile(`(?i)：\s*(text|integer|decimal|date|timestamp)\s*($|[，(（])`)
