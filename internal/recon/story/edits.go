package story

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/replay"
)

// noteEdits notes the tables that outcomes are taken from, if they are no longer as the run wrote them.
func (t *teller) noteEdits(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(t.summary.Run.Digests)) {
		kind, _, _ := strings.Cut(strings.TrimSuffix(name, ".csv"), "-")
		if !slices.Contains([]string{"matches", "breaks", "dropped", "rejects", "suggestions"}, kind) || filepath.Base(name) != name {
			continue
		}
		path := filepath.Join(t.dir, name)
		sum, err := replay.DigestOf(ctx, path)
		if err != nil {
			return cmp.Or(ctx.Err(), stored.Explain(path, err))
		}
		if sum != t.summary.Run.Digests[name] {
			t.story.Changed = append(t.story.Changed, &fault.Error{
				Place:   fault.Place{File: path},
				Problem: "this file has been edited since the run, so the outcomes that it gives may be wrong",
				Mend:    "run the plan again",
			})
		}
	}
	return nil
}
