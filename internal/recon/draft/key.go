package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
)

// reading is a way to get a key out of a column, in Go and as a plan would write it.
type reading struct {
	expression string // with %s for the field
	apply      func(string) string
}

var (
	asWritten = reading{"%s", func(s string) string { return s }}
	alike     = []reading{
		asWritten,
		{"upper(%s)", strings.ToUpper},
		{"ltrim(%s, '0')", func(s string) string { return strings.TrimLeft(s, "0") }},
	}
)

// key is a pair of columns that share values.
type key struct {
	columns  [2]*profile
	readings [2]reading
	pairs    [][2]int // the rows that have each shared value first
}

// mayBeKey rules out dates, money, and columns with few values.
func (c *profile) mayBeKey() bool {
	n := 0
	for _, text := range c.values {
		if text != "" {
			n++
		}
	}
	isMoney := c.isNumber && (c.typ.Kind == column.Decimal && !c.all(wholeNumber.MatchString) || c.amountLikeness() > 2)
	return n > 0 && 5*len(c.distinct) >= n && !isMoney && (c.isNumber || c.numbers == nil) && !strings.HasPrefix(c.note, "a date")
}

var wholeNumber = regexp.MustCompile(`^\d{4,}(\.0)?$`)

func (c *profile) keys(r reading) map[string]int {
	if r.expression == asWritten.expression {
		return c.distinct
	}
	keys := make(map[string]int, len(c.distinct))
	for row, text := range slices.Backward(c.values) {
		if k := r.apply(text); k != "" {
			keys[k] = row
		}
	}
	return keys
}

func share(columns [2]*profile, readings [2]reading, keys [2]map[string]int) *key {
	k := &key{columns: columns, readings: readings}
	for value, left := range keys[0] {
		if right, ok := keys[1][value]; ok {
			k.pairs = append(k.pairs, [2]int{left, right})
		}
	}
	slices.SortFunc(k.pairs, func(a, b [2]int) int { return a[0] - b[0] })
	return k
}

// findKeys returns, for each pair of columns that share any values, the reading by which they share the most.
func findKeys(sides [2]*side) (found []*key) {
	const mostCandidates = 30
	var candidates [2][]*profile
	keys := map[*profile][]map[string]int{}
	for i, s := range sides {
		for _, c := range s.columns {
			if c.mayBeKey() && len(candidates[i]) < mostCandidates {
				candidates[i] = append(candidates[i], c)
				for _, r := range alike {
					keys[c] = append(keys[c], c.keys(r))
				}
			}
		}
	}
	for _, left := range candidates[0] {
		for _, right := range candidates[1] {
			columns, best := [2]*profile{left, right}, &key{}
			try := func(readings [2]reading, keys [2]map[string]int) {
				if k := share(columns, readings, keys); len(k.pairs) > len(best.pairs) {
					best = k
				}
			}
			for i, r := range alike {
				try([2]reading{r, r}, [2]map[string]int{keys[left][i], keys[right][i]})
			}
			for _, r := range extractions(left, right) {
				try([2]reading{asWritten, r}, [2]map[string]int{left.distinct, right.keys(r)})
			}
			for _, r := range extractions(right, left) {
				try([2]reading{r, asWritten}, [2]map[string]int{left.keys(r), right.distinct})
			}
			if len(best.pairs) > 0 {
				found = append(found, best)
			}
		}
	}
	return found
}

// extractions returns patterns that may find the values of one column inside those of another.
func extractions(inner, outer *profile) (readings []reading) {
	leads := leadsOf(inner, outer)
	if len(leads) == 0 {
		return nil
	}
	core := shapeOf(slices.Sorted(maps.Keys(inner.distinct)))
	patterns := []string{`\b(` + core + `)\b`, `(` + core + `)`, `(` + core + `)\D*$`}
	words, commonest := map[string]int{}, ""
	for _, lead := range leads {
		word := lastWord.FindString(lead)
		if words[word]++; words[word] > words[commonest] {
			commonest = word
		}
	}
	if commonest != "" {
		patterns = append(patterns, regexp.QuoteMeta(commonest)+`(`+core+`)`)
	}
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			continue // its values are too long to count
		}
		quoted := strings.NewReplacer("'", "''", "%", "%%").Replace(pattern)
		for _, r := range alike[:2] { // people type references in any case
			readings = append(readings, reading{"regexp_extract(" + r.expression + ", '" + quoted + "', 1)", func(text string) string {
				if m := compiled.FindStringSubmatch(r.apply(text)); m != nil {
					return m[1]
				}
				return ""
			}})
		}
	}
	return readings
}

var lastWord = regexp.MustCompile(`\pL*[^\pL\d]*$`)

// leadsOf looks for one column's values inside another's, and returns the text before each that it finds.
func leadsOf(inner, outer *profile) (leads []string) {
	const shortest, mostLengths, mostTried, longestText = 3, 6, 2000, 300
	var lengths []int
	for _, text := range inner.values[:min(len(inner.values), mostTried)] {
		if len(text) >= shortest && !slices.Contains(lengths, len(text)) {
			lengths = append(lengths, len(text))
		}
	}
	slices.SortFunc(lengths, func(a, b int) int { return b - a })
	isDigit := func(text string, at int) bool { return at >= 0 && at < len(text) && text[at]-'0' <= 9 }
rows:
	for _, text := range outer.values[:min(len(outer.values), mostTried)] {
		for _, n := range lengths[:min(len(lengths), mostLengths)] {
			for at := 0; at+n <= min(len(text), longestText) && n < len(text); at++ {
				// Part of a longer number is another number.
				if isDigit(text, at-1) && isDigit(text, at) || isDigit(text, at+n-1) && isDigit(text, at+n) {
					continue
				}
				if _, ok := inner.distinct[text[at:at+n]]; ok {
					leads = append(leads, text[:at])
					continue rows
				}
			}
		}
	}
	return leads
}

// shapeOf returns a pattern for some sorted values: what they all start with, and then the kinds of character that follow.
func shapeOf(values []string) string {
	prefix := values[0]
	for !strings.HasPrefix(values[len(values)-1], prefix) {
		_, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
	}
	prefix = strings.TrimRight(prefix, "0123456789")
	least, most, classes := len(values[0]), 0, map[string]bool{}
	for _, value := range values {
		rest := []rune(value[len(prefix):])
		least, most = min(least, len(rest)), max(most, len(rest))
		for _, r := range rest {
			switch {
			case r >= '0' && r <= '9':
				classes["0-9"] = true
			case r >= 'A' && r <= 'Z':
				classes["A-Z"] = true
			case r >= 'a' && r <= 'z':
				classes["a-z"] = true
			case r >= utf8.RuneSelf || r <= ' ':
				classes[`\pL\s`] = true
			default:
				classes[`\`+string(r)] = true
			}
		}
	}
	if most == 0 {
		return regexp.QuoteMeta(prefix)
	}
	count := fmt.Sprintf("{%d,%d}", max(least, 1), most)
	// Numbers that count up get longer in time.
	if len(classes) == 1 && classes["0-9"] {
		count = fmt.Sprintf("{%d,}", max(least, 1))
	} else if least == most {
		count = fmt.Sprintf("{%d}", most)
	}
	return regexp.QuoteMeta(prefix) + "[" + strings.Join(slices.Sorted(maps.Keys(classes)), "") + "]" + count
}
