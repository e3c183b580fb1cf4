package push

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
)

// token says what a client holds: a metric as it stood at a time, with the checksum of its columns and rows.
// It names nothing of the process that gave it, so any other can go on from it.
type token struct {
	through int64
	sum     uint64
}

const tokenFormat = "1"

func (t token) spell(metric string) string {
	return fmt.Sprintf("%s.%s.%x.%x", metric, tokenFormat, t.through, t.sum)
}

// parseToken returns the zero token, which leads to a snapshot, for one that it cannot read.
func parseToken(text string) (metric string, t token) {
	parts := strings.Split(text, ".")
	if len(parts) == 4 && parts[1] == tokenFormat {
		through, badTime := strconv.ParseInt(parts[2], 16, 64)
		if sum, badSum := strconv.ParseUint(parts[3], 16, 64); badTime == nil && badSum == nil {
			t = token{through, sum}
		}
	}
	return parts[0], t
}

func (v *view) token() token { return token{v.through, v.sum ^ uint64(v.schema.ID())} }

// history is the latest changes, in order. It may have gaps: a client goes on from it only
// if undoing the changes since its time gives its checksum.
type history struct {
	events []event
	most   int
}

type event struct {
	time  int64
	key   string
	flips uint64 // what it did to the checksum
}

func (h *history) add(e event) {
	if len(h.events) >= h.most {
		h.events = h.events[:copy(h.events, h.events[h.most/4+1:])]
	}
	h.events = append(h.events, e)
}

// between returns the keys whose rows differ from one token to another, if it knows them all.
func (h *history) between(from, to token) (keys []string, known bool) {
	if from.sum == to.sum {
		return nil, true
	}
	after := func(time int64) int {
		return sort.Search(len(h.events), func(i int) bool { return h.events[i].time > time })
	}
	sum, flips := from.sum, map[string]uint64{}
	for _, e := range h.events[after(min(from.through, to.through)):after(to.through)] {
		sum, flips[e.key] = sum^e.flips, flips[e.key]^e.flips
	}
	for key, flipped := range flips {
		if flipped != 0 {
			keys = append(keys, key)
		}
	}
	return keys, sum == to.sum
}
