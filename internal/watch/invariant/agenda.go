package invariant

import (
	"bytes"
	"encoding/binary"

	"github.com/tieout/tieout/internal/watch/job"
)

// agenda is groups in the order of a time, which is never 0.
type agenda struct {
	job.State
	space byte
	// low is a key that none is below. Starting there steps over what has been deleted.
	low, key []byte
}

func (a *agenda) keyOf(dst []byte, time int64, group string) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, a.space), uint64(time)), group...)
}

// move changes a group's time. At 0 it is not listed.
func (a *agenda) move(group string, from, to int64) {
	if from != to && from != 0 {
		a.key = a.keyOf(a.key[:0], from, group)
		a.Delete(a.key)
	}
	if from != to && to != 0 {
		a.key = a.keyOf(a.key[:0], to, group)
		if a.Set(a.key, nil); bytes.Compare(a.key, a.low) < 0 {
			a.low = append(a.low[:0], a.key...)
		}
	}
}

// first returns up to so many groups that are timed up to through, and the time of the first.
func (a *agenda) first(through int64, most int) (groups []string, time int64) {
	low, high := a.low, a.keyOf(nil, through+1, "")
	if low == nil {
		low = []byte{a.space}
	}
	if bytes.Compare(low, high) >= 0 {
		return nil, 0
	}
	a.low = high
	a.Scan(low, high, func(key, _ []byte) bool {
		if groups == nil {
			a.low, time = bytes.Clone(key), int64(binary.BigEndian.Uint64(key[1:]))
		}
		groups = append(groups, string(key[9:]))
		return len(groups) < most
	})
	return groups, time
}
