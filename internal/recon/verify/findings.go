package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/fault"
)

// area is a kind of finding. They are listed in this order, causes before what follows from them.
type area int

const (
	inFolder  area = iota // digests and the seal
	inSources             // the plan, its tables or the inputs have changed
	inTables
	inInputs // records that no table lists
	inSummary
	areas
)

const mostInFile, mostInArea = 10, 100

// findings keeps the first few of each file and area, whichever worker came first.
type findings struct {
	mu    sync.Mutex
	found [areas]fault.List
	more  bool
}

func comparePlaces(a, b fault.Place) int {
	return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

func (f *findings) add(in area, e *fault.Error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := f.found[in]
	at, known := slices.BinarySearchFunc(list, e, func(a, b *fault.Error) int {
		return cmp.Or(comparePlaces(a.Place, b.Place), strings.Compare(a.Problem, b.Problem))
	})
	if known {
		return
	}
	list = slices.Insert(list, at, e)
	first := slices.IndexFunc(list, func(other *fault.Error) bool { return other.File == e.File })
	if past := first + mostInFile; past < len(list) && list[past].File == e.File {
		list, f.more = slices.Delete(list, past, past+1), true
	}
	f.found[in], f.more = list[:min(len(list), mostInArea)], f.more || len(list) > mostInArea
}

func (f *findings) note(in area, at fault.Place, problem string, args ...any) {
	f.add(in, &fault.Error{Place: at, Problem: fmt.Sprintf(problem, args...)})
}

func (f *findings) has(in ...area) bool {
	return slices.ContainsFunc(in, func(a area) bool { return len(f.found[a]) > 0 })
}

func (f *findings) list() (_ fault.List, more bool) {
	return append(fault.List{}, slices.Concat(f.found[:]...)...), f.more
}

// wrong notes what is wrong with a line of a table.
func (a *audit) wrong(table string, line int64, problem string, args ...any) {
	a.findings.note(inTables, a.at(table, line), problem, args...)
}
