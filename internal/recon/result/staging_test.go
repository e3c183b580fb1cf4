package result

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stage returns a staging folder that holds a new result, beside an earlier one at out.
func stage(t *testing.T) (s *staging, out string) {
	out = filepath.Join(t.TempDir(), "out")
	must(t, os.Mkdir(out, 0o777))
	must(t, os.WriteFile(filepath.Join(out, "which"), []byte("earlier"), 0o666))
	s, err := newStaging(disk.Disk{}, filepath.Dir(out))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(s.result(), "which"), []byte("new"), 0o666))
	return s, out
}

func expect(t *testing.T, out, which string, entries int) {
	t.Helper()
	got, _ := os.ReadFile(filepath.Join(out, "which"))
	if beside, _ := os.ReadDir(filepath.Dir(out)); string(got) != which || len(beside) != entries {
		t.Errorf("the result is %q, among %v; want %q, among %d", got, beside, which, entries)
	}
}

func TestSweepTakesOnlyWhatNoRunHolds(t *testing.T) {
	s, out := stage(t)
	sweep(filepath.Dir(out))
	expect(t, out, "earlier", 2)
	must(t, s.lock.Close())
	sweep(filepath.Dir(out))
	expect(t, out, "earlier", 1)
}

func TestReplacingInTwoSteps(t *testing.T) {
	s, out := stage(t)
	must(t, s.replaceInTwoSteps(out))
	s.remove()
	expect(t, out, "new", 1)
}

func TestSweepRestoresAResultAfterAKillBetweenTheSteps(t *testing.T) {
	s, out := stage(t)
	must(t, os.Mkdir(s.earlier(), 0o777))
	must(t, os.Rename(out, filepath.Join(s.earlier(), "out")))
	must(t, s.lock.Close())
	sweep(filepath.Dir(out))
	expect(t, out, "earlier", 1)
}
