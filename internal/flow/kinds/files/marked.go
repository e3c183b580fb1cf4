package files

import (
	"context"

	"github.com/tieout/tieout/internal/connect/location"
)

// markedOf returns the files that have their marker, which is all of them if none is wanted.
func markedOf(ctx context.Context, items []*location.Item, marker string) (marked []*location.Item, err error) {
	if marker == "" {
		return items, nil
	}
	known := map[string]bool{}
	for _, item := range items {
		has, asked := known[item.Beside(marker)]
		if !asked {
			if has, err = item.Has(ctx, marker); err != nil {
				return nil, err
			}
		}
		if known[item.Beside(marker)] = has; has {
			marked = append(marked, item)
		}
	}
	return marked, nil
}
