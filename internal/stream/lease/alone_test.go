package lease

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/spec"
)

func TestWithoutLeasesOneProcessRunsEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, c, log := &connect.Resolver{}, &spec.Capture{Name: "pay", State: filepath.Join(t.TempDir(), "state")}, slog.New(slog.DiscardHandler)
		owned := func(want int) {
			t.Helper()
			if owners, err := Owners(t.Context(), r, c); err != nil || len(owners) != want || want > 0 && owners["steady"] != thisProcess() {
				t.Fatalf("the owners are %v, %v", owners, err)
			}
		}
		owned(0)
		ctx, stop := context.WithCancel(t.Context())
		again, done := make(chan struct{}), make(chan error)
		var turns, ended atomic.Int32
		go func() {
			done <- Share(ctx, r, c, []string{"steady", "fenced", "steady"}, log, func(ctx context.Context, unit string) {
				defer ended.Add(1)
				if unit == "fenced" {
					if turns.Add(1) == 1 {
						return
					}
					close(again)
				}
				<-ctx.Done()
			})
		}()
		<-again
		owned(2)
		err := Share(ctx, r, c, []string{"steady"}, log, func(context.Context, string) { t.Error("a second process ran a unit") })
		if err == nil || !strings.Contains(err.Error(), "leases:") || !strings.Contains(err.Error(), thisProcess()) {
			t.Errorf("a second process got %v", err)
		}
		stop()
		if err := <-done; err != nil || ended.Load() != 3 {
			t.Errorf("Share returned %v after %d turns of work", err, ended.Load())
		}
		owned(0)
	})
}
