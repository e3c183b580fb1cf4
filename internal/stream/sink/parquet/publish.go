package parquet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/sink"
)

// folder is a location.Folder, in which a test can fail each change in turn.
type folder interface {
	Put(ctx context.Context, name string, content io.ReaderAt, size int64) error
	Move(ctx context.Context, from, to string) error
	Remove(ctx context.Context, name string) error
	List(ctx context.Context, dir string) ([]string, error)
	Close()
}

// intent is the sink's own part of its bookmark.
type intent struct {
	Format int `json:"format"`
	// Epoch counts the owners, and starts the names of the files that one stages.
	Epoch int64  `json:"epoch"`
	Moves []move `json:"moves,omitempty"`
	// Safe is what to tell readers once the moves are made.
	Safe map[string]int64 `json:"safe,omitempty"`
}

type move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// stamp spells a time in a name, where HDFS allows no colon.
func stamp(micros int64) string {
	return time.UnixMicro(micros).UTC().Format("20060102T150405.000000Z")
}

// Spark, Hive and Trino pass over what starts with an underscore.
func (w *writer) staging() string { return "_staging/" + w.Capture.Name + "." + w.Spec.Name }

func (w *writer) save(ctx context.Context) (err error) {
	if w.bookmark.Own, err = json.Marshal(w.intent); err != nil {
		return err
	}
	return w.bookmark.Save(ctx)
}

func (w *writer) closeFiles(ctx context.Context) error {
	for _, p := range w.gathered.parts {
		unique := strings.ToLower(rand.Text()[:16])
		m := move{
			From: fmt.Sprintf("%s/%d-%s.tmp", w.staging(), w.intent.Epoch, unique),
			To:   path.Join(w.Spec.PlaceOf(p.schema.Table), "date="+time.UnixMicro(p.first).UTC().Format(time.DateOnly), stamp(p.first)+"-"+unique+".parquet"),
		}
		if err := w.stage(ctx, p, m.From); err != nil {
			return err
		}
		w.intent.Moves = append(w.intent.Moves, m)
	}
	w.gathered.discard()
	w.bookmark.Advance(cmp.Or(w.position, w.bookmark.Position), w.safe)
	w.intent.Safe, w.safe = w.safe, map[string]int64{}
	if err := w.save(ctx); err != nil {
		return err
	}
	return w.publish(ctx)
}

func (w *writer) stage(ctx context.Context, p *part, name string) error {
	file, err := w.scratch()
	if err != nil {
		return err
	}
	defer file.Discard()
	size, err := encode(ctx, file, &w.gathered, p)
	if err != nil {
		return err
	}
	return w.folder.Put(ctx, name, file, size)
}

// publish carries out the stored intent, and then forgets it, so that readers are free to take the files away.
func (w *writer) publish(ctx context.Context) error {
	for _, m := range w.intent.Moves {
		if err := w.folder.Move(ctx, m.From, m.To); errors.Is(err, fs.ErrNotExist) {
			// An owner that was paused may find that its successor published the file, and a reader took it.
			return cmp.Or(w.save(ctx), sink.Stopped(fmt.Sprintf("sink %s had staged %s, and neither that nor %s is there", w.Spec.Name, m.From, m.To),
				"put either back; if a reader has taken the file, put an empty one in its place until the sink has started"))
		} else if err != nil {
			return err
		}
	}
	for table, safe := range w.intent.Safe {
		if err := w.announce(ctx, table, safe); err != nil {
			return err
		}
	}
	w.intent.Moves, w.intent.Safe = nil, nil
	return w.save(ctx)
}

// announce tells readers a safe point by the name of an empty file. The greatest
// name counts, so an owner that was paused cannot take the point back.
func (w *writer) announce(ctx context.Context, table string, safe int64) error {
	dir := path.Join(w.Spec.PlaceOf(table), "_safe")
	if err := w.folder.Put(ctx, dir+"/"+stamp(safe), strings.NewReader(""), 0); err != nil {
		return err
	}
	return w.removeFrom(ctx, dir, func(name string) bool { return name < stamp(safe) })
}

// sweep removes what earlier owners staged and never committed. It leaves a later owner's files alone.
func (w *writer) sweep(ctx context.Context) error {
	return w.removeFrom(ctx, w.staging(), func(name string) bool {
		number, _, _ := strings.Cut(name, "-")
		epoch, err := strconv.ParseInt(number, 10, 64)
		return err == nil && epoch < w.intent.Epoch
	})
}

func (w *writer) removeFrom(ctx context.Context, dir string, goes func(name string) bool) error {
	names, err := w.folder.List(ctx, dir)
	for _, name := range names {
		if err == nil && goes(name) {
			err = w.folder.Remove(ctx, dir+"/"+name)
		}
	}
	return err
}
