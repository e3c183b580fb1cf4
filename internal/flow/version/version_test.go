package version_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
)

// holding is a task that is made of one file.
type holding struct{ at task.Use }

func (h holding) Footprint() task.Footprint          { return task.Footprint{Reads: []task.Use{h.at}} }
func (holding) Run(context.Context, *task.Run) error { return nil }

var kinds = []task.Kind{{Name: "hold", Read: func(s *task.Source) task.Task {
	if _, err := s.Resolver.Path(filepath.Join(s.Dir, s.Label(s.Node, "hold")), false); err != nil {
		s.FailWith(s.Node, err)
	}
	return holding{task.Use{Thing: task.Thing{Files: "in.csv"}, At: s.Place(s.Node)}}
}}}

func load(t *testing.T, sql string) *spec.Flow {
	f, err := tasktest.Load(t, kinds, "flow: night\ntasks: {a: {hold: sql/a.sql}}", "sql/a.sql", sql)
	bookstest.Must(t, err)
	return f
}

func TestTheSameFilesAreOneVersionWhereverTheyLie(t *testing.T) {
	s := bookstest.New(t)
	for i, sql := range []string{"select 1", "select 2", "select 1"} {
		f := load(t, sql)
		v, err := version.Store(t.Context(), s, f)
		bookstest.Must(t, err)
		digest, err := version.DigestOf(f)
		bookstest.Must(t, err)
		if v.Number != int64(i%2+1) || v.Digest != digest {
			t.Errorf("%s is version %d, with %s for %s", sql, v.Number, v.Digest, digest)
		}
		if stored, read := v.Outline.Steps[0].Footprint.Reads[0].At, f.Steps[0].Footprint.Reads[0].At; stored.File != "flow.yaml" || !filepath.IsAbs(read.File) {
			t.Errorf("the place is stored as %s, and left as %s", stored, read)
		}
		again, err := v.Load(t.Context(), s, t.TempDir(), kinds)
		bookstest.Must(t, err)
		if text, _ := os.ReadFile(filepath.Join(again.Dir, "sql/a.sql")); string(text) != sql {
			t.Errorf("%s came back as %s", sql, text)
		}
	}
}

func TestOnlyWhatWasReadIsStored(t *testing.T) {
	s := bookstest.New(t)
	for want, change := range map[string]func(dir string) error{
		"a.sql: the file changed":               func(dir string) error { return os.WriteFile(dir+"/sql/a.sql", []byte("select 2"), 0o666) },
		"flow.yaml: the file changed":           func(dir string) error { return os.WriteFile(dir+"/flow.yaml", nil, 0o666) },
		"a.sql: the file can no longer be read": func(dir string) error { return os.Remove(dir + "/sql/a.sql") },
		"a.sql: a version holds at most 256":    func(dir string) error { return os.Truncate(dir+"/sql/a.sql", 257<<20) },
	} {
		f := load(t, "select 1")
		bookstest.Must(t, change(f.Dir))
		if _, err := version.Store(t.Context(), s, f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
	if v, err := version.Store(t.Context(), s, load(t, "select 1")); err != nil || v.Number != 1 {
		t.Errorf("a refusal left a version behind: %+v, %v", v, err)
	}
}
