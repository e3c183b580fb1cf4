package journal

import (
	"context"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/bustest"
)

func TestContract(t *testing.T) {
	bustest.Run(t, func(t *testing.T) bustest.Subject {
		dir := t.TempDir()
		return bustest.Subject{
			Open: func(ctx context.Context) (bus.Bus, error) { return Open(ctx, dir, time.Hour) },
			Expire: func(ctx context.Context, _ string) error {
				j := must(Open(ctx, dir, 0)).(*journal)
				defer j.Close()
				return j.expire(time.Now().Add(time.Hour))
			},
		}
	})
}
