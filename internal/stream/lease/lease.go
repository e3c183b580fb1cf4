// Package lease shares the units of a capture's work among the processes that run it.
//
// A lease keeps processes out of one another's way, and no more. One that is paused can still
// believe that it holds a unit, so whatever receives its work must fence it.
package lease

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/spec"
)

// format is that of what is stored, in the database and in the state folder.
const format = 1

// Share runs work, in a goroutine of its own, for each unit while this process holds it. The work's
// context ends when the lease is given up, is lost, or cannot be renewed in time. Work that
// returns by itself gives its unit up, to be taken again shortly.
//
// Share returns once all work has: with nil if the context ended, and else with a fault that waiting will not mend.
func Share(ctx context.Context, r *connect.Resolver, c *spec.Capture, units []string, log *slog.Logger, work func(ctx context.Context, unit string)) error {
	units = slices.Compact(slices.Sorted(slices.Values(units)))
	if c.Leases == nil {
		return runAlone(ctx, r, c, units, work)
	}
	s, err := openStore(r, c)
	if err != nil {
		return err
	}
	defer s.close()
	return newSharer(s, units, log, work).run(ctx)
}

// Owners returns the host and process that holds each unit now. It changes nothing.
func Owners(ctx context.Context, r *connect.Resolver, c *spec.Capture) (map[string]string, error) {
	if c.Leases == nil {
		return loneOwner(r, c)
	}
	s, err := openStore(r, c)
	if err != nil {
		return nil, err
	}
	defer s.close()
	owners, err := s.owners(ctx)
	return owners, s.explain(err)
}

func thisProcess() string {
	host, _ := os.Hostname() // the number alone is still of use
	return fmt.Sprintf("%s pid %d", host, os.Getpid())
}
