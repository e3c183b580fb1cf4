package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
)

// smallPlan loads a job that writes every kind of table. Its fee tells one result from another.
func smallPlan(t *testing.T, fee string) *plan.Plan {
	t.Helper()
	return load(t, `
sides:
  shop:
    from: shop.csv
    fields: {k: text, n: decimal(2)}
    amount: n
    max_rejects: 1
    clean: [drop when k = 'test', sum n by k, set n = n - `+fee+`]
  bank: {from: bank.csv, fields: {k: text, n: decimal(2)}, amount: n}
match:
  - where: [shop.k = bank.k, abs(shop.n - bank.n) <= 1]
`, map[string]string{
		"shop.csv": "k,n\na,1\na,2\nb,5\ntest,1\nc,?\nd,4\n",
		"bank.csv": "k,n\na,3\nb,9\n" + strings.Repeat("d,4\n", 12),
	})
}

// A bench is a folder in which runs publish to "result".
type bench struct {
	dir    string
	before map[string]string
}

func newBench(t *testing.T, files map[string]string) *bench {
	t.Helper()
	b := &bench{dir: t.TempDir()}
	writeFiles(t, b.dir, files)
	b.before = readFiles(t, b.dir)
	return b
}

func (b *bench) out() string { return filepath.Join(b.dir, "result") }

func (b *bench) run(ctx context.Context, p *plan.Plan, o engine.Options) error {
	o.Out, o.Matched = b.out(), true
	_, err := engine.Run(ctx, p, o)
	return err
}

// published returns the files that a plan's run leaves in an empty bench.
func published(t *testing.T, p *plan.Plan) map[string]string {
	t.Helper()
	b := newBench(t, nil)
	if err := b.run(t.Context(), p, plain); err != nil {
		t.Fatal(err)
	}
	files := readFiles(t, b.dir)
	delete(files, "result/")
	return files
}

func (b *bench) requireUnchanged(t *testing.T, cause error) {
	t.Helper()
	if now := readFiles(t, b.dir); !maps.Equal(now, b.before) {
		t.Fatalf("after %q the folder has changed, and holds %q", cause, slices.Sorted(maps.Keys(now)))
	}
}

// requireWhole requires a whole result, with nothing beside it.
func (b *bench) requireWhole(t *testing.T, want map[string]string) {
	t.Helper()
	now := readFiles(t, b.dir)
	delete(now, "result/")
	if got := slices.Sorted(maps.Keys(now)); !slices.Equal(got, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("the folder holds %q", got)
	}
	for name, content := range want {
		if strings.HasSuffix(name, ".csv") && now[name] != content {
			t.Fatalf("%s is\n%swant\n%s", name, now[name], content)
		}
	}
	if _, err := result.ReadSummary(b.out()); err != nil || !strings.HasSuffix(strings.TrimSpace(now["result/report.html"]), "</html>") {
		t.Fatalf("the summary or the report is cut short: %v", err)
	}
}

// A mishap arranges for something to go wrong whenever due says so, and returns
// a check of the error that a run may then give.
type mishap func(o *engine.Options, due func() bool, cancel func()) (check func(*testing.T, error))

func fullDisk(o *engine.Options, due func() bool, _ func()) func(*testing.T, error) {
	o.BeforeWrite = func() error {
		if due() {
			return &fs.PathError{Op: "write", Path: "somewhere", Err: syscall.ENOSPC}
		}
		return nil
	}
	return func(t *testing.T, err error) {
		if f := mendable(t, err); !errors.Is(f, syscall.ENOSPC) {
			t.Fatalf("the error has lost its cause: %v", err)
		}
	}
}

func wasCancelled(t *testing.T, err error) {
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled run gave %v", err)
	}
}

func cancelAtWrite(o *engine.Options, due func() bool, cancel func()) func(*testing.T, error) {
	o.BeforeWrite = func() error {
		if due() {
			cancel()
		}
		return nil
	}
	return wasCancelled
}

func cancelAtProgress(o *engine.Options, due func() bool, cancel func()) func(*testing.T, error) {
	o.Progress = func(string, float64) {
		if due() {
			cancel()
		}
	}
	return wasCancelled
}

func TestAResultIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	p := smallPlan(t, "0.50")
	earlier, whole := published(t, smallPlan(t, "0.25")), published(t, p)
	for name, c := range map[string]struct {
		mishap  mishap
		lasting bool // it also strikes every time after the nth
		least   int  // runs that it must stop
		late    int  // calls that may come too late to stop one
	}{
		"one write fails":         {fullDisk, false, 30, 0},
		"the disk stays full":     {fullDisk, true, 30, 0},
		"cancelled at a write":    {cancelAtWrite, false, 30, 1},
		"cancelled at a progress": {cancelAtProgress, false, 3, 1},
	} {
		for start, files := range map[string]map[string]string{"no result": nil, "an earlier result": earlier} {
			t.Run(name+" with "+start, func(t *testing.T) {
				t.Parallel()
				stopped, late, b := 0, 0, newBench(t, files)
				for n, struck := int64(1), true; struck; n++ {
					var calls atomic.Int64
					ctx, cancel := context.WithCancel(t.Context())
					o := engine.Options{Workers: 2, Memory: roomy, Tuning: engine.Tuning{PageSize: 512, StoreBytes: 1, SortBytes: 300, Partitions: 1}}
					check := c.mishap(&o, func() bool { call := calls.Add(1); return call == n || c.lasting && call > n }, cancel)
					err := b.run(ctx, p, o)
					cancel()
					if struck = calls.Load() >= n; err == nil {
						b.requireWhole(t, whole)
						if b = newBench(t, files); struck {
							late++
						}
						continue
					}
					if !struck {
						t.Fatalf("nothing went wrong, but the run gave %v", err)
					}
					check(t, err)
					b.requireUnchanged(t, fmt.Errorf("call %d: %w", n, err))
					stopped++
				}
				if stopped < c.least || late > c.late {
					t.Errorf("%d runs were stopped, and %d published regardless", stopped, late)
				}
			})
		}
	}
}

func TestOtherFoldersAreNeverReplaced(t *testing.T) {
	t.Parallel()
	p := smallPlan(t, "0.50")
	earlier := published(t, p)
	resultAnd := func(name, content string) map[string]string {
		files := maps.Clone(earlier)
		files[name] = content
		return files
	}
	noSummary := maps.Clone(earlier)
	delete(noSummary, "result/summary.json")
	inPlaceOfTable := resultAnd("result/matches.csv/notes.txt", "mine")
	delete(inPlaceOfTable, "result/matches.csv")

	for name, files := range map[string]map[string]string{
		"a file":                            {"result": "mine"},
		"a folder of notes":                 {"result/notes.txt": "mine"},
		"another program's summary":         {"result/summary.json": `{"files": ["summary.json"]}`},
		"tables without their summary":      noSummary,
		"a result and notes":                resultAnd("result/notes.txt", "mine"),
		"a result and a hidden file":        resultAnd("result/.notes", "mine"),
		"a result and a folder":             resultAnd("result/kept/notes.txt", "mine"),
		"a result and a table like its own": resultAnd("result/breaks-checked.csv", "mine"),
		"a result with a damaged summary":   resultAnd("result/summary.json", "{"),
		"a folder under a table's name":     inPlaceOfTable,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, files)
			b.requireUnchanged(t, mendable(t, b.run(t.Context(), p, plain)))
		})
	}

	for start, files := range map[string]map[string]string{"no result": nil, "an earlier result": earlier} {
		t.Run("notes saved during the run, with "+start, func(t *testing.T) {
			b, o := newBench(t, files), plain
			o.Progress = func(stage string, _ float64) {
				if stage == "matching" {
					writeFiles(t, b.dir, map[string]string{"result/notes.txt": "mine"})
				}
			}
			b.before["result/"], b.before["result/notes.txt"] = "", "mine"
			b.requireUnchanged(t, mendable(t, b.run(t.Context(), p, o)))
		})
	}

	t.Run("but an empty folder is", func(t *testing.T) {
		b := newBench(t, nil)
		if err := errors.Join(os.Mkdir(b.out(), 0o755), b.run(t.Context(), p, plain)); err != nil {
			t.Fatal(err)
		}
		b.requireWhole(t, earlier)
	})
}
