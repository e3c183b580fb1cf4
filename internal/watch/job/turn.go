package job

import (
	"cmp"
	"encoding/binary"
	"iter"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/change"
)

// Round is the same in every partition.
type Round struct {
	Number int64 // rises by one
	// Through is the watch's safe point: the least of all its inputs', and never within a snapshot. Every change
	// timed up to it is in this round or was in an earlier one. It is 0 until there is one.
	Through int64
	// Whole says that no change beyond Through has been given, so the tables are as they stood then. Through rises
	// only in such a round. Others hold part of a snapshot or of a backlog, and may split a transaction.
	Whole bool
	// Orders are for every partition of the job that they name.
	Orders []Order
}

// Order is something that a person or another part asks of a job. It is done once no task asks for another round.
type Order struct {
	ID  string `json:"id"`
	Job string `json:"job"`
	Act Act    `json:"act"`
	// Subject, Key and Raw are those of a finding in quarantine. A person may have corrected Raw.
	Subject string `json:"subject,omitempty"`
	Key     string `json:"key,omitempty"`
	Raw     []byte `json:"raw,omitempty"`
}

// Act is what an order asks.
type Act string

// The acts.
const (
	Restate Act = "restate" // emit every row of the output again, as a Read
	Replay  Act = "replay"  // try again what is in quarantine; end its finding if it passes, and else report it anew
	Discard Act = "discard" // give it up, and end its finding
)

// Turn is one step of one task. All that it brings lasts until the round ends, and must not be changed.
type Turn struct {
	*Round
	Step int
	// Changes, in the first step, are this partition's share of those that the job reads, in order. Any
	// row's may come to any partition, so a task that keeps state sends them on by key.
	Changes []*change.Change
	// In is what was sent to this partition in the last step, by sender.
	In []Parcel
	// Out is what this step has sent, by receiver.
	Out []Parcel
	*Result
}

// Result is what one task has made of a round so far.
type Result struct {
	Emitted  []change.Change
	Findings []Finding
	// Checked is the time through which the task has nothing left to decide. It starts as Through, and Hold lowers it.
	Checked int64
	Why     string
	// Again asks for another round with the same Through and no new changes, to go on with work that is too
	// large for one. The outputs' safe point waits for that.
	Again bool
	// Figures are for people: the task's totals so far, and not this round's. They are added up over partitions.
	Figures map[string]int64
}

// Owner returns the partition that a key belongs to. Stored state depends on it.
func (t *Turn) Owner(key []byte) int {
	if len(t.Out) == 1 {
		return 0
	}
	return int(xxh3.Hash(key) % uint64(len(t.Out)))
}

// Send copies a message for a partition's next step. The last step cannot send.
func (t *Turn) Send(to int, message []byte) {
	t.Out[to] = append(binary.AppendUvarint(t.Out[to], uint64(len(message))), message...)
}

// Broadcast sends to every partition, this one too.
func (t *Turn) Broadcast(message []byte) {
	for to := range t.Out {
		t.Send(to, message)
	}
}

// Inbox yields the messages for this step: sender by sender, each in the order sent.
func (t *Turn) Inbox() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, p := range t.In {
			for len(p) > 0 {
				length, used := binary.Uvarint(p)
				end := used + int(length)
				if !yield(p[used:end:end]) {
					return
				}
				p = p[end:]
			}
		}
	}
}

// Emit adds a change to the job's output, and gives up its bytes. It needs Op, Schema, Key and its images: the
// rest is filled in. All changes to one row in a round come from one partition, in order.
func (t *Turn) Emit(c change.Change) { t.Emitted = append(t.Emitted, c) }

// Report opens, revises or ends a finding. All reports of one in a round come from one partition, in order.
func (t *Turn) Report(f Finding) { t.Findings = append(t.Findings, f) }

// Hold says that something timed after checked is still undecided, and why, for the gate's answer. It holds for this round only.
func (t *Turn) Hold(checked int64, why string) {
	if checked < t.Checked {
		t.Checked, t.Why = checked, why
	}
}

// Parcel is the messages from one partition to another in one step.
type Parcel []byte

// Compare puts changes in the order of rounds.
func Compare(a, b *change.Change) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(strings.Compare(a.Source(), b.Source()), cmp.Compare(a.Seq, b.Seq))
}
