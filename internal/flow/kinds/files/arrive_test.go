package files

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func waits(t *testing.T, r *task.Run, err error, why string) {
	t.Helper()
	later, ok := errors.AsType[*task.Later](err)
	if !ok || !strings.Contains(later.Why, why) || later.After <= 0 {
		t.Fatalf("got %v, want to wait for %q", err, why)
	}
	r.Note = later.Note
}

func TestArriveWaitsForMarkersCountsAndParts(t *testing.T) {
	site := tasktest.NewSite(t)
	r, attempt := prepared(t, site, `arrive: {files: "in/{partition}_{date:%Y%m%d}.*", marker: .ok, count: 2, deadline: 7d}`)
	waits(t, r, attempt(), `no file matches "in/gd_20261130.*"`)
	tasktest.Write(t, site.Home, "in/gd_20261130.001", "a", "in/js_20261130.001", "b")
	waits(t, r, attempt(), "lacks its marker")
	tasktest.Write(t, site.Home, "in/gd_20261130.001.ok", "")
	waits(t, r, attempt(), "1 of 2 files")
	tasktest.Write(t, site.Home, "in/gd_20261130.003", "c", "in/gd_20261130.003.ok", "")
	waits(t, r, attempt(), "gd_20261130.002")
	tasktest.Write(t, site.Home, "in/gd_20261130.002", "c", "in/gd_20261130.002.ok", "")
	if err := attempt(); err != nil || namesOf(r) != "in/gd_20261130.001 in/gd_20261130.002 in/gd_20261130.003" {
		t.Error(err, r.Result)
	}
	bookstest.Must(t, os.Chtimes(filepath.Join(site.Home, "in/gd_20261130.002.ok"), time.Time{}, time.Now().Add(-time.Hour)))
	waits(t, r, attempt(), "is newer than its marker")
}

func TestARemoteFileMustBeSeenToStandStill(t *testing.T) {
	served := t.TempDir()
	var isDown atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isDown.Swap(false) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			http.FileServer(http.Dir(served)).ServeHTTP(w, r)
		}
	}))
	defer server.Close()
	r, attempt := prepared(t, tasktest.NewSite(t), `arrive: {files: "`+server.URL+`/a.csv", still: 20h, deadline: 7d}`)
	age := func() {
		r.Note = fmt.Sprintf(noteForm, strings.Fields(r.Note)[1], time.Now().Add(-21*time.Hour).UnixMicro())
	}
	isDown.Store(true)
	if err := attempt(); err == nil || errors.As(err, new(*task.Later)) {
		t.Errorf("a server that never answered is waited for: %v", err)
	}
	waits(t, r, attempt(), "no file matches")
	isDown.Store(true)
	waits(t, r, attempt(), "403")
	tasktest.Write(t, served, "a.csv", "1")
	waits(t, r, attempt(), "stood still")
	age()
	tasktest.Write(t, served, "a.csv", "12")
	waits(t, r, attempt(), "stood still")
	if age(); attempt() != nil || r.Result.Files[0].Bytes != 2 {
		t.Error(r.Result)
	}
}

func TestTheDeadline(t *testing.T) {
	site := tasktest.NewSite(t)
	tasktest.Write(t, site.Home, "old.csv", "1", "new.csv", "2")
	long := time.Now().Add(-48 * time.Hour)
	bookstest.Must(t, os.Chtimes(filepath.Join(site.Home, "old.csv"), long, long))
	r, attempt := prepared(t, site, `arrive: {files: [old.csv, none.csv], still: 20h}`)
	r.Began = long
	if err := attempt(); !isFinal(err) || !strings.Contains(err.Error(), "none.csv") {
		t.Error(err)
	}
	r, attempt = prepared(t, site, `arrive: {files: ["*.csv", none.csv], still: 20h, late: continue}`)
	r.Began = long
	waits(t, r, attempt(), "new.csv")
	if err := attempt(); err != nil || namesOf(r) != "old.csv" || len(r.Result.Warnings) != 1 {
		t.Error(err, r.Result)
	}
	zone := time.FixedZone("", 8*3600)
	d := deadline{clock: time.Date(0, 1, 1, 6, 0, 0, 0, time.UTC), zone: zone}
	for hour, day := range map[int]int{1: 1, 9: 1, 23: 2} {
		if got := d.of(time.Date(2026, 12, 1, hour, 0, 0, 0, zone).UTC()); !got.Equal(time.Date(2026, 12, day, 6, 0, 0, 0, zone)) {
			t.Errorf("from %d o'clock: %v", hour, got)
		}
	}
}

func TestADeadlineAsPeopleWriteIt(t *testing.T) {
	for text, want := range map[string]string{"6am": "06:00", "6:30 PM": "18:30", "12 am": "00:00", "06:00:00": "06:00"} {
		f, err := tasktest.Load(t, Kinds, "flow: night\ntasks:\n  it: {arrive: {files: a, deadline: '"+text+"'}}")
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Step("it").Task.(*arrive).deadline.of(time.Unix(0, 0)).Format("15:04"); got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}
