package access

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
)

// Veil hides some fields of one series, and whatever could give them away. A nil one hides nothing.
type Veil struct {
	HidesAmount bool

	live   bool
	hidden map[string]bool
	// known are the fields of the latest plan, and harmless its conditions that read no hidden one.
	known    map[string]bool
	harmless []string
}

func (v *Veil) hides(name string) bool {
	return v.hidden[AnyColumn] || v.hidden[Fold(name)] || v.hidden[unqualified(Fold(name))]
}

// unqualified drops the side from a name such as bank.phone, since a field is hidden on both.
func unqualified(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// Hides also takes in a field that only an earlier plan's rules made, since nothing says from what.
func (v *Veil) Hides(f kept.Field) bool {
	return v != nil && (v.hides(f.Name) || !v.live && !f.Identifies && !v.known[Fold(f.Name)])
}

// Cover returns a break as it may be shown. The shape may be nil if it has no cells.
func (v *Veil) Cover(whole *books.Break, shape *books.Shape) *books.Break {
	if v == nil {
		return whole
	}
	b := new(*whole)
	var cells []*string
	var visible []string
	if b.Cells = ""; shape != nil && json.Unmarshal([]byte(whole.Cells), &cells) == nil && len(cells) == len(shape.Fields) {
		for slot, cell := range cells {
			if cell != nil && v.Hides(shape.Fields[slot]) {
				cells[slot] = new(Mask)
			} else if cell != nil {
				visible = append(visible, *cell)
			}
		}
		text, _ := json.Marshal(cells) // text always marshals
		b.Cells = string(text)
	}
	b.Key = coverKey(b.Key, visible)
	if v.HidesAmount && b.Amount != "" {
		b.Amount = Mask
	}
	if v.live { // a watch's words may quote anything, and its lines are the row's own key
		b.Lines, b.Detail = coverKey(b.Lines, visible), coverKey(b.Detail, nil)
	} else {
		b.Detail = v.coverDetail(b.Detail)
	}
	return b
}

// coverKey leaves only the parts that the row shows anyway. That holds whatever plan made the key.
func coverKey(key string, visible []string) string {
	if key == "" || slices.Contains(visible, key) {
		return key
	}
	parts := strings.Split(key, ", ")
	for i, part := range parts {
		if !slices.Contains(visible, part) {
			return strings.Join(append(parts[:i], Mask), ", ")
		}
	}
	return key
}

// coverDetail reads "pass: condition (values); condition (values)", and ends at the first values that are not of a harmless condition.
func (v *Veil) coverDetail(detail string) string {
	rest := detail
	if label, after, found := strings.Cut(detail, ": "); found && !strings.Contains(label, " (") {
		rest = after
	}
	for slices.ContainsFunc(v.harmless, func(condition string) bool { return strings.HasPrefix(rest, condition+" (") }) {
		_, rest, _ = strings.Cut(rest, "); ")
	}
	if at := strings.Index(rest, " ("); at >= 0 {
		return detail[:len(detail)-len(rest)+at] + " (" + Mask + ")"
	}
	return detail
}
