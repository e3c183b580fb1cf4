package delimited

import (
	"iter"
	"strings"

	"github.com/tieout/tieout/internal/format"
)

// HeadSize is how much of a text its header is looked for in, where rows are read in order.
const HeadSize = 1 << 20

// Candidate is one way to read one of a file's first rows.
type Candidate struct {
	Separator      string
	Line, LastLine int64
	Cells          []string
}

// separatorsOf returns the separators to try, given a file's first line.
func separatorsOf(o format.Options, firstLine string) []string {
	if c, ok := format.SeparatorNamed(o.Separator); ok {
		return []string{string(c)}
	}
	if c, ok := excelSeparator(firstLine); ok && o.Separator == "" {
		return []string{string(c)}
	}
	if o.Separator != "" {
		return []string{o.Separator}
	}
	return strings.Split(usualSeparators, "")
}

// Candidates lists the rows that may be the header. Each line starts afresh, so
// that a stray quote in a title hides nothing.
func Candidates(head string, o format.Options) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		var separators []string
		for line := int64(1); line <= int64(o.SkipRows+headerLines) && head != ""; line++ {
			text, rest := cutLine(head)
			if line == 1 {
				separators = separatorsOf(o, text)
			}
			if _, declares := excelSeparator(text); line > int64(o.SkipRows) && (!declares || line > 1) {
				for _, separator := range separators {
					r := NewRows(strings.NewReader(head), separator, 0)
					if r.Next() && r.Line == 1 && !yield(Candidate{separator, line, line + r.LastLine() - 1, r.Cells}) {
						return
					}
				}
			}
			head = rest
		}
	}
}

func cutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	if end < 0 {
		return text, ""
	}
	for _, lineEnd := range []string{"\r\r\n", "\r\n"} {
		if rest, ok := strings.CutPrefix(text[end:], lineEnd); ok {
			return text[:end], rest
		}
	}
	return text[:end], text[end+1:]
}

// fit is how well a separator fits the start of a file.
type fit struct {
	separator   string
	width, rows int // the commonest number of cells, and how many rows have it
	most        int // the cells of the widest row
}

const sampleRows = 200

// fits measures each separator on the first rows, leaving out the footer if head is the whole file.
func fits(head string, whole bool, o format.Options) (all []fit, skip int64) {
	first, _ := cutLine(head)
	if _, declares := excelSeparator(first); declares {
		skip = 1
	}
	skip = max(skip, int64(o.SkipRows))
	for _, separator := range separatorsOf(o, first) {
		var widths []int
		for r := NewRows(strings.NewReader(head), separator, skip); len(widths) < sampleRows+o.SkipFooter && r.Next(); {
			if r.Stray >= 0 {
				r.Cells = r.Cells[:1]
			}
			if whole || r.IsEnded() {
				widths = append(widths, len(r.Cells))
			}
		}
		if n := len(widths) - o.SkipFooter; n > 0 {
			widths = widths[:n]
		}
		f, counts := fit{separator: separator}, map[int]int{}
		for _, width := range widths {
			f.most = max(f.most, width)
			if counts[width]++; counts[width] > f.rows || counts[width] == f.rows && width > f.width {
				f.width, f.rows = width, counts[width]
			}
		}
		all = append(all, f)
	}
	return all, skip
}
