package diff

import "context"

func (v *valuation) replay(ctx context.Context, version *version, f *facts) (done [2]bool) {
	return done
}
