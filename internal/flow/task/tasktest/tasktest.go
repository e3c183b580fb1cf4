// Package tasktest runs single tasks with no scheduler.
package tasktest

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// Date is that of every run, unless a test changes it.
const Date = "2026-11-30"

// Write puts files into a folder, by name and content in turn.
func Write(t testing.TB, dir string, files ...string) {
	t.Helper()
	for ; len(files) > 0; files = files[2:] {
		path := filepath.Join(dir, files[0])
		bookstest.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		bookstest.Must(t, os.WriteFile(path, []byte(files[1]), 0o666))
	}
}

// Load reads a flow's text, beside other files as for Write.
func Load(t testing.TB, kinds []task.Kind, text string, files ...string) (*spec.Flow, error) {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, append(files, "flow.yaml", text)...)
	return spec.Load(filepath.Join(dir, "flow.yaml"), kinds)
}

// Guard allows everything.
type Guard struct {
	Protected    map[task.Table]map[string]task.Protection
	Publications []task.Publication
}

// Check is part of task.Guard.
func (*Guard) Check(context.Context, task.Footprint) error { return nil }

// Protection is part of task.Guard.
func (g *Guard) Protection(_ context.Context, t task.Table) (map[string]task.Protection, error) {
	return g.Protected[t], nil
}

// Published is part of task.Guard.
func (g *Guard) Published(_ context.Context, p task.Publication) error {
	g.Publications = append(g.Publications, p)
	return nil
}

// NewSite has empty books and an empty home, and a *Guard.
func NewSite(t testing.TB) *task.Site {
	home := t.TempDir()
	return &task.Site{Books: bookstest.New(t), Home: home, Resolver: new(connect.Resolver), WarehouseFile: filepath.Join(home, "warehouse.duckdb"), Guard: new(Guard)}
}

// NewRun returns a first attempt at a flow's task.
func NewRun(t testing.TB, site *task.Site, f *spec.Flow, name string) *task.Run {
	return &task.Run{Site: site, Dir: f.Dir, Scratch: t.TempDir(), Log: slog.New(slog.DiscardHandler), Order: task.Order{
		Workspace: site.Books.Workspace, Environment: task.Production, Flow: f.Name, Version: 1, RunID: 1, Task: name, Attempt: 1, Key: "1/" + name,
		Principal: site.Books.Actor, Date: Date, Params: maps.Clone(f.Params), Began: time.Now(), Memory: 256 << 20,
	}}
}
