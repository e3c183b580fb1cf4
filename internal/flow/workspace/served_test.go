//go:build cgo

package workspace_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/execute"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

func TestASeparateSchedulerObeysServedBooks(t *testing.T) {
	const rows = "id\n1\n"
	ctx, must, where, outside := t.Context(), bookstest.Must, bookstest.Where(t), t.TempDir()
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	server := bookstest.Open(t, where, books.Options{Create: true, Files: t.TempDir()})
	scheduler := bookstest.Open(t, where, books.Options{})
	server.Workspace = ".server"

	var strayed atomic.Bool
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	defer unlisted.Close()
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved.csv" {
			http.Redirect(w, r, unlisted.URL, http.StatusFound)
		}
		_, _ = io.WriteString(w, rows)
	}))
	defer listed.Close()
	t.Setenv("TIEOUT_CONNECTION_OWN", listed.URL)
	tasktest.Write(t, outside, "there.csv", rows)

	const outsideHome, notAllowed = "outside the workspace's files", "not among the allowed hosts"
	cases := [][2]string{
		{"in.csv", ""}, {listed.URL + "/a.csv", ""}, {"lost.csv", "lost.csv"},
		{"link/there.csv", outsideHome}, {"link/lost.csv", outsideHome}, {"../development/in.csv", outsideHome}, {"../../../books.db", outsideHome},
		{unlisted.URL + "/a.csv", notAllowed}, {listed.URL + "/moved.csv", notAllowed}, {strings.Replace(listed.URL, "127.0.0.1", "localhost", 1) + "/a.csv", notAllowed},
		{`a.csv", connection: "own`, "there is no connection"},
	}
	text := "flow: reach\ntasks:\n"
	for i, c := range cases {
		text += fmt.Sprintf("  t%d: {load: {from: \"%s\", fields: {id: text}, into: ods.t%[1]d}}\n", i, c[0])
	}
	f, err := tasktest.Load(t, kinds.All, text)
	must(t, err)
	v, err := version.Store(ctx, scheduler, f)
	must(t, err)

	first, err := workspace.Serve(ctx, server)
	if must(t, err); len(first.Notes) != 3 || !strings.Contains(first.Notes[1], "--home DIR") {
		t.Errorf("the owner of flows is told %q", first.Notes)
	}
	if again, err := workspace.Serve(ctx, server); err != nil || again.Changed || again.Notes != nil {
		t.Errorf("a second start gives %+v, %v", again, err)
	}
	_, err = workspace.AllowHost(ctx, server, workspace.Host{Host: listed.URL})
	must(t, err)
	site, err := workspace.Site(ctx, scheduler, task.Production, "ann")
	must(t, err)
	tasktest.Write(t, site.Home, "in.csv", rows)
	must(t, os.Symlink(outside, filepath.Join(site.Home, "link")))

	executor, err := execute.New(scheduler.Books, execute.Options{Kinds: kinds.All})
	must(t, err)
	defer executor.Close()
	for i, c := range cases {
		order := task.Order{Workspace: scheduler.Workspace, Environment: task.Production, Principal: "ann", Flow: f.Name, Version: v.Number, Task: fmt.Sprint("t", i), Date: "2026-11-02"}
		_, err := executor.Run(ctx, order, io.Discard)
		if said := fmt.Sprint(err); (err == nil) != (c[1] == "") || !strings.Contains(said, c[1]) || strings.Contains(said, outside) || strings.Contains(said, site.Home) {
			t.Errorf("%s gives %v", c[0], err)
		}
	}
	if strayed.Load() {
		t.Error("a host that is not allowed was reached")
	}

	_, err = workspace.Unserve(ctx, server)
	must(t, err)
	if site, err := workspace.Site(ctx, scheduler, task.Production, "ann"); err != nil || site.Resolver.Allow != nil {
		t.Errorf("the confinement stays: %v", err)
	}
}
