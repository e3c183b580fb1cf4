package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestARemovedNoteIsForgottenOnceNothingOlderCanCommit(t *testing.T) {
	note := func(offset int64, value []byte) *kgo.Record {
		r := new(cluster).noteRecord(notePrefix+"a", value, "w")
		r.Offset = offset
		return r
	}
	older := note(1, []byte("old"))
	f := &follower{next: 3, open: map[int64][]*kgo.Record{7: {older}}, offsets: map[string]int64{}, removed: map[string]bool{}}
	f.apply(note(2, nil))
	f.forgetRemoved()
	f.apply(older)
	clear(f.open)
	if f.forgetRemoved(); f.visible.Get("a") != nil || len(f.offsets)+len(f.removed) > 0 {
		t.Errorf("the note is %q, and %v are remembered", f.visible.Get("a"), f.offsets)
	}
}
