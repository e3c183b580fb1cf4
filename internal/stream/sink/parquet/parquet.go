// Package parquet writes changes to Parquet files, on disk, in S3 or in HDFS.
//
// Each change ends in exactly one visible file. Files are staged under hidden names, their
// names are stored with the position in one fenced commit, and only then are they moved into
// view. Whoever claims the sink finishes that move, which is harmless to repeat, and removes
// the other files that earlier owners staged.
package parquet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// format covers the files' columns, and what the bookmark holds.
	format = 1
	// Files are closed early once this much has been gathered for them all, or once there are this many.
	mostBytes = 256 << 20
	mostFiles = 500
)

type writer struct {
	sink.Options
	folder   folder
	scratch  func() (*disk.File, error)
	bookmark *sink.Bookmark
	intent   intent
	delay    *sink.Delay

	gathered  spool
	mostBytes int64
	position  bus.Position
	safe      map[string]int64 // since the last files
}

// Open returns the sink. It does not reach the server yet.
func Open(_ context.Context, o sink.Options) (sink.Sink, error) {
	w := &writer{Options: o, safe: map[string]int64{}, mostBytes: mostBytes}
	state, err := o.Resolver.Path(o.Capture.State, true)
	if err != nil {
		return nil, err
	}
	w.scratch = func() (*disk.File, error) {
		d := disk.Disk{Place: o.Capture.State, Setting: "state"}
		if err := d.MakeFolder(state); err != nil {
			return nil, err
		}
		return d.Scratch(state)
	}
	if w.folder, err = openFolder(o); err != nil {
		return nil, err
	}
	w.delay = sink.NewDelay(w.closeFiles)
	return w, nil
}

func openFolder(o sink.Options) (*location.Folder, error) {
	if filepath.IsAbs(o.Spec.URL) {
		return location.LocalFolder(o.Resolver, o.Spec.URL), nil
	}
	c, err := o.Spec.Resolve(o.Resolver)
	if err != nil {
		return nil, err
	}
	return location.OpenFolder(o.Resolver, c, o.Spec.Place)
}

func (w *writer) Claim(ctx context.Context) (_ bus.Position, err error) {
	if w.bookmark, err = sink.ClaimBookmark(ctx, w.Bus, w.Spec.Name); err != nil {
		return "", err
	}
	if own := w.bookmark.Own; own != nil && (json.Unmarshal(own, &w.intent) != nil || w.intent.Format > format) {
		return "", sink.Stopped(fmt.Sprintf("the bookmark of sink %s is not in format %d", w.Spec.Name, format), "upgrade Tieout, or give the sink a new name")
	}
	w.intent.Format, w.intent.Epoch = format, w.intent.Epoch+1
	if err := w.publish(ctx); err != nil {
		return "", err
	}
	return w.bookmark.Position, w.sweep(ctx)
}

func (w *writer) Apply(ctx context.Context, b *feed.Batch) error {
	return w.delay.Do(func() error {
		if err := w.gathered.add(b.Changes, w.scratch); err != nil {
			return err
		}
		w.position = b.Position
		maps.Copy(w.safe, b.Safe)
		// A batch with nothing in it is the start, which must not be lost.
		if len(b.Changes)+len(b.Safe) == 0 || w.gathered.size >= w.mostBytes || len(w.gathered.parts) >= mostFiles {
			return w.delay.Now(ctx)
		}
		w.delay.After(cmp.Or(w.Spec.Every, time.Minute))
		return nil
	})
}

// Flush closes the files now.
func (w *writer) Flush(ctx context.Context) error {
	return w.delay.Do(func() error { return w.delay.Now(ctx) })
}

func (w *writer) Close() {
	w.delay.Close(5 * time.Second)
	w.gathered.discard()
	w.bookmark.Close()
	w.folder.Close()
}
