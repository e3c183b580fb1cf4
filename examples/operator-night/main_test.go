package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/examples/internal/shell"
	"github.com/tieout/tieout/internal/books/bookstest"
)

func TestTheShortFileIsCaughtAndTheReportsAreTrue(t *testing.T) {
	n, dir := generate(60), filepath.Join(t.TempDir(), "nights")
	bookstest.Must(t, shell.Prepare(dir, n.files, flow))
	t.Chdir(dir)
	t.Setenv("TIEOUT_ACTOR", "developer")
	var printed strings.Builder
	bookstest.Must(t, play(&printed))
	for date, want := range n.reports {
		if got, err := os.ReadFile("out/daily-" + date + ".csv"); string(got) != want {
			t.Errorf("the report of %s is\n%s%v, want\n%s", date, got, err, want)
		}
	}
	sh := new(shell.Shell)
	_, failed := sh.Quietly(0, "quality --trouble --json")
	if bookstest.Must(t, sh.Err); !strings.Contains(failed, shortIn) || !strings.Contains(failed, "drift") {
		t.Errorf("no rule caught the short file:\n%s\n%s", failed, &printed)
	}
}
