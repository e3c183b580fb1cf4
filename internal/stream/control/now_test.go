package control

import (
	"context"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// The capture's clock is an hour ahead of this machine's, and the database's further still.
func TestNowOfTopicsGoesByTheSourcesOwnClocks(t *testing.T) {
	notes := new(bus.Notes)
	c := &Control{Capture: &spec.Capture{Sources: []*spec.Source{{Name: "theirs", Format: "canal"}}}, View: &state.View{Notes: notes}}
	ahead := time.Now().Add(time.Hour).UnixMicro()
	const lateness, skew = 30, 500
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	commit := func(tick int64) {
		var b bus.Batch
		state.Checkpoints.Put(&b, "theirs", &state.Checkpoint{Written: ahead + tick, Safe: ahead + tick - lateness, Clock: ahead + tick + skew})
		notes.Put(b.Notes)
	}
	commit(0)
	go func() {
		for tick := int64(1); ctx.Err() == nil; tick++ {
			commit(tick)
			time.Sleep(100 * time.Microsecond)
		}
	}()
	if now, err := c.outwait(ctx, "theirs"); err != nil || now < ahead+lateness+skew {
		t.Errorf("now is %d after the capture's clock, which is short of its lateness and the skew: %v", now-ahead, err)
	}
}
