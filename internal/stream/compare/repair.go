package compare

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// mostClaims is how many claims in a row may end with nothing repaired.
const mostClaims = 10

// repair writes suspects as the live table has them. It looks them up after its Claim, so they are no older than
// anything that was applied, and if the running process has claimed the sink back since, the write is fenced.
func (c *comparison) repair(ctx context.Context, suspects []*suspect) error {
	for claims := 1; len(suspects) > 0; claims++ {
		done, err := c.claimAndRepair(ctx, suspects)
		if suspects = suspects[done:]; done > 0 {
			claims = 0
		}
		// An owner that is ousted may only see its connection end, so any fault that can pass is tried again.
		if _, stopped := errors.AsType[*sink.Stop](err); err != nil && (stopped || claims == mostClaims || ctx.Err() != nil) {
			return err
		}
	}
	return nil
}

func (c *comparison) claimAndRepair(ctx context.Context, suspects []*suspect) (done int, err error) {
	owner, err := c.Open(ctx)
	if err != nil {
		return 0, err
	}
	defer owner.Close()
	if _, err := owner.Claim(ctx); err != nil {
		return 0, err
	}
	for done < len(suspects) {
		some := suspects[done:min(done+rowsAtOnce, len(suspects))]
		rows, err := c.Live.Lookup(ctx, identitiesOf(some))
		if err != nil {
			return done, err
		}
		places, found := placesOf(c.schema, some), make([]bool, len(some))
		for i := range rows {
			if at, ok := places.of(&rows[i]); ok {
				found[at] = true
			}
		}
		// Deletes go first: a database that ignores case may answer for a key with a row of another.
		var mends []change.Change
		for i, s := range some {
			if !found[i] {
				mends = append(mends, sink.Identified(c.schema, s.identity))
			}
		}
		if err := owner.Repair(ctx, append(mends, rows...)); err != nil {
			return done, err
		}
		done += len(some)
	}
	return done, nil
}
