package state

import (
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
)

func TestAViewForgetsRemovedNotes(t *testing.T) {
	const orders, others Note[int] = "order/", "other/"
	v := &View{Notes: new(bus.Notes)}
	var batch bus.Batch
	orders.Put(&batch, "a", new(1))
	orders.Put(&batch, "b", new(2))
	others.Put(&batch, "c", new(3))
	others.Put(&batch, "d", new(4))
	v.Notes.Put(batch.Notes)
	_, _ = others.All(v)
	_, _ = orders.All(v)
	v.Notes.Put(map[string][]byte{"order/a": nil, "other/c": nil})
	_, _ = orders.All(v)
	_, _ = others.Get(v, "c")
	for key, want := range map[string]bool{"order/a": false, "order/b": true, "other/c": false, "other/d": true} {
		if _, kept := v.parsed.Load(key); kept != want {
			t.Errorf("%s is kept: %v", key, kept)
		}
	}
}
