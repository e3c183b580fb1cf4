package files

import (
	"context"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/flow/task"
)

// Found is a file that is there now. It may still be growing.
type Found struct {
	task.File
	// Version changes when the file does.
	Version string
}

// List returns the files that a glob matches, in order, and none if there are none. The glob is a URL,
// or a path on the connection or else from the site's home. With a marker, it leaves out files that lack theirs.
func List(ctx context.Context, site *task.Site, connection, glob, marker string) (found []Found, err error) {
	session := location.Session{Resolver: site.Resolver}
	defer session.Close()
	items, err := session.Look(ctx, location.Request{Dir: site.Home, Path: glob, Pattern: glob, Connection: connection, Marker: marker})
	if err != nil {
		return nil, err
	}
	marked, err := markedOf(ctx, items, marker)
	for _, item := range marked {
		found = append(found, Found{task.File{Name: item.Name, Connection: connection, Bytes: item.Size}, item.Version()})
	}
	return found, err
}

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
