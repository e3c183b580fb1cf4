package intake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
)

var (
	trueWords  = []string{"true", "t", "yes", "y", "1"}
	falseWords = []string{"", "false", "f", "no", "n", "0"}
)

func isAmong(c records.Cell, words []string) bool {
	text := cell.Trim(c.Text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
}

func allHold(conditions []condition, found []records.Cell) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool { return !isAmong(found[c.column], c.values) })
}

func (in *input) isHeartbeat(found []records.Cell) bool {
	h := in.heartbeat
	return h != nil && allHold(h.when, found) && (h.when != nil || cell.Trim(found[h.time].Text) != "")
}

// isDeleted refuses a flag that says neither, since a wrong guess would lose a row or keep one.
func (in *input) isDeleted(found []records.Cell) (bool, *fault.Error) {
	if in.deleted == nil || in.deleted[0].values != nil {
		return in.deleted != nil && allHold(in.deleted, found), nil
	}
	f, flag := in.columns[in.deleted[0].column], found[in.deleted[0].column]
	switch {
	case isAmong(flag, falseWords):
		return false, nil
	case isAmong(flag, trueWords), f.Type == timeType, f.Type.Kind == column.Date:
		return true, nil
	}
	return false, &fault.Error{
		Problem: fmt.Sprintf("%s %s is neither true nor false", f.Column, fault.Quote(flag.Text)),
		Mend:    fmt.Sprintf("name the values that delete, as in deleted: {%s: [void, cancelled]}", f.Name),
	}
}
