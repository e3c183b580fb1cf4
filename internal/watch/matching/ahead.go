package matching

import (
	"maps"
	"math/bits"
)

// ahead counts the rows in play that are timed after the change that brought them, since a gate must wait for their
// window too. They are counted in lots, which widen with the lead, so there are few however the rows are timed.
type ahead struct {
	Finest int // bits of time that one lot spans, at least
	Lots   map[int64]*lot
}

type lot struct{ Rows, Arrived, Until int64 }

func newAhead(window int64) ahead {
	return ahead{Finest: max(bits.Len64(uint64(window))-7, 6), Lots: map[int64]*lot{}}
}

func (a *ahead) lotOf(e *entry) int64 {
	width := max(a.Finest, bits.Len64(uint64(e.time-e.arrived))-5)
	return e.time>>width<<6 | int64(width)
}

func (a *ahead) add(e *entry, decided int64) {
	if e.time <= max(e.arrived, decided) {
		return
	}
	l := a.Lots[a.lotOf(e)]
	if l == nil {
		l = &lot{Arrived: e.arrived, Until: e.time}
		a.Lots[a.lotOf(e)] = l
	}
	l.Rows, l.Arrived, l.Until = l.Rows+1, min(l.Arrived, e.arrived), max(l.Until, e.time)
}

func (a *ahead) remove(e *entry, decided int64) {
	if e.time <= max(e.arrived, decided) {
		return
	}
	if l := a.Lots[a.lotOf(e)]; l != nil {
		if l.Rows--; l.Rows == 0 {
			delete(a.Lots, a.lotOf(e))
		}
	}
}

func (a *ahead) expire(decided int64) {
	maps.DeleteFunc(a.Lots, func(_ int64, l *lot) bool { return l.Until <= decided })
}

// earliest returns when the first of the rows came, and the latest time in its lot.
func (a *ahead) earliest() (arrived, until int64, ok bool) {
	for _, l := range a.Lots {
		if !ok || l.Arrived < arrived || l.Arrived == arrived && l.Until > until {
			arrived, until, ok = l.Arrived, l.Until, true
		}
	}
	return arrived, until, ok
}
