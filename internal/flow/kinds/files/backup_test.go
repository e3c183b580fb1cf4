package files

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func contents(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	bookstest.Must(t, err)
	all := map[string]string{}
	for _, e := range entries {
		text, err := os.ReadFile(filepath.Join(dir, e.Name()))
		bookstest.Must(t, err)
		all[e.Name()] = string(text)
	}
	return all
}

func TestBackupReplacesNothing(t *testing.T) {
	site := tasktest.NewSite(t)
	r, attempt := prepared(t, site, `backup: "archive/{date}"`)
	says(t, attempt(), "names no files")
	tasktest.Write(t, site.Home, "in/a[1].csv", "first", "archive/2026-11-30/.tieout-"+r.Token()+"-KILLED", "fir")
	arrived := task.Needed{Result: task.Result{Files: []task.File{{Name: "in/a[1].csv"}}}}
	r.Needed = []task.Needed{arrived, arrived}
	for range 2 {
		if err := attempt(); err != nil || namesOf(r) != "in/a[1].csv" || r.Result.Warnings != nil {
			t.Fatal(err, r.Result)
		}
	}
	passed := r.Result
	tasktest.Write(t, site.Home, "in/a[1].csv", "second")
	for range 2 {
		bookstest.Must(t, attempt())
	}
	want := map[string]string{"a[1].csv": "first", "a[1]." + digest.Of([]byte("second"))[:16] + ".csv": "second"}
	if got := contents(t, filepath.Join(site.Home, "archive/2026-11-30")); !maps.Equal(got, want) || len(r.Result.Warnings) != 1 {
		t.Error(got, r.Result)
	}
	r.Needed = []task.Needed{{Result: passed}}
	says(t, attempt(), "has changed since")
}

func TestRunsThatRaceForANameAllKeepTheirFiles(t *testing.T) {
	site := tasktest.NewSite(t)
	var attempts []func() error
	var want []string
	for i := range 6 {
		want = append(want, fmt.Sprint("content ", i))
		tasktest.Write(t, site.Home, fmt.Sprint(i, "/a.csv"), want[i])
		r, attempt := prepared(t, site, fmt.Sprintf(`backup: {files: %d/a.csv, to: archive}`, i))
		r.Key, attempts = fmt.Sprint(i), append(attempts, attempt)
	}
	var all sync.WaitGroup
	for _, attempt := range attempts {
		all.Go(func() {
			if err := attempt(); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); !slices.Equal(slices.Sorted(maps.Values(contents(t, filepath.Join(site.Home, "archive")))), want) {
		t.Error(contents(t, filepath.Join(site.Home, "archive")))
	}
}

func TestATrialKeepsOutOfProductionsArchive(t *testing.T) {
	site := tasktest.NewSite(t)
	r, attempt := prepared(t, site, `backup: {files: in/a.csv, to: "s3://archive/{date}"}`)
	r.Environment = task.Development
	tasktest.Write(t, site.Home, "in/a.csv", "first")
	bookstest.Must(t, attempt())
	if got := contents(t, filepath.Join(site.Home, "development-results/s3/archive/2026-11-30")); got["a.csv"] != "first" {
		t.Error(got)
	}
}
