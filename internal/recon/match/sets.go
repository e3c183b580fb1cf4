package match

import "sync/atomic"

// SetBytes is what Sets take for each row.
const SetBytes = 4

// Sets are rows, by number, that workers join into sets at the same time. Each
// holds 1 more than the number of an earlier row of its set, or of itself if it is the
// first. It holds 0 until it is joined to any.
type Sets []atomic.Uint32

// Of returns the first row of a row's set.
func (s Sets) Of(row uint32) uint32 {
	if len(s) == 0 || s[row].Load() == 0 {
		return Unlinked
	}
	for {
		parent := s[row].Load() - 1
		if parent == row {
			return row
		}
		s[row].CompareAndSwap(parent+1, s[parent].Load()) // so that the way is shorter next time
		row = parent
	}
}

// Join puts two rows in one set.
func (s Sets) Join(a, b uint32) {
	for _, row := range [2]uint32{a, b} {
		if s[row].Load() == 0 {
			s[row].CompareAndSwap(0, row+1)
		}
	}
	for {
		if a, b = s.Of(a), s.Of(b); a == b || s[max(a, b)].CompareAndSwap(max(a, b)+1, min(a, b)+1) {
			return
		}
	}
}
