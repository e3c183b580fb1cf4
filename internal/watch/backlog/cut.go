package backlog

import (
	"cmp"
	"math"
	"strings"
)

// Mark is a place in the order of changes. The zero value is before them all.
type Mark struct {
	Time   int64  `json:"time"`
	Source string `json:"source,omitempty"`
	Seq    int64  `json:"seq"`
}

// End is the place after all changes of a time.
func End(time int64) Mark { return Mark{Time: time + 1, Seq: -1} }

// Compare agrees with job.Compare.
func (m Mark) Compare(o Mark) int {
	return cmp.Or(cmp.Compare(m.Time, o.Time), strings.Compare(m.Source, o.Source), cmp.Compare(m.Seq, o.Seq))
}

// Newest is the latest time of a change up to the mark.
func (m Mark) Newest() int64 {
	if m == End(m.Time-1) {
		return m.Time - 1
	}
	return m.Time
}

func (m Mark) covers(o Mark) bool { return o.Time < m.Time || m.Compare(o) >= 0 }

// Gap is the times strictly between two, at which a table lacked rows that a snapshot had yet to bring.
type Gap struct{ From, To int64 }

// Offer is what one process has for the next round.
type Offer struct {
	Safe map[string]int64
	Gaps []Gap
	// First is its earliest change that is safe, or nil. Reach is the last that fits in a round, or nil if all do.
	First, Reach *Mark
	Damaged      bool
}

// Cut is where a round ends. Through is set if it is whole there.
type Cut struct {
	Mark
	Through int64
}

// Choose returns the next cut, or false if there is nothing to take. Through is the last whole
// round's, and newest is the latest time that any round has reached. Each table is in some offer.
func Choose(offers []*Offer, through, newest int64) (Cut, bool) {
	end := End(math.MaxInt64 - 1)
	for _, o := range offers {
		for _, safe := range o.Safe {
			end = least(end, End(safe))
		}
		if o.Reach != nil {
			end = least(end, *o.Reach)
		}
	}
	if whole := outsideGaps(offers, end.Time-1); whole > through && whole >= newest {
		return Cut{End(whole), whole}, true
	}
	for _, o := range offers {
		if o.First != nil && o.First.Compare(end) <= 0 {
			return Cut{Mark: end}, true
		}
	}
	return Cut{}, false
}

func least(a, b Mark) Mark {
	if b.Compare(a) < 0 {
		return b
	}
	return a
}

// outsideGaps returns the latest time, up to one, that is in no gap.
func outsideGaps(offers []*Offer, time int64) int64 {
	for moved := true; moved; {
		moved = false
		for _, o := range offers {
			for _, g := range o.Gaps {
				if g.From < time && time < g.To {
					time, moved = g.From, true
				}
			}
		}
	}
	return time
}
