package release_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
)

// touch says that it reads and writes tables, and does nothing.
type touch struct{ footprint task.Footprint }

func (t touch) Footprint() task.Footprint          { return t.footprint }
func (touch) Run(context.Context, *task.Run) error { return nil }

var touching = []task.Kind{{Name: "touch", Read: func(s *task.Source) task.Task {
	var f task.Footprint
	m := s.Settings(s.Node, "touch", "writes", "reads", "by", "filter", "columns", "file")
	words := func(key string) []string { return strings.Fields(s.Label(m.Get(key), key)) }
	uses := func(key string) (uses []task.Use) {
		for _, name := range words(key) {
			schema, table, _ := strings.Cut(name, ".")
			uses = append(uses, task.Use{Thing: task.Thing{Table: task.Table{Connection: task.Warehouse, Schema: schema, Name: table}}, At: s.Place(m.Get(key))})
		}
		return uses
	}
	f.Reads, f.Writes = uses("reads"), uses("writes")
	for i := range f.Reads {
		f.Reads[i].Filtered, f.Reads[i].Columns = words("filter"), words("columns")
	}
	for i, w := range f.Writes {
		f.Writes[i].Partition = words("by")
		for _, name := range words("columns") {
			f.Derivations = append(f.Derivations, task.Derivation{To: task.Column{Thing: w.Thing, Name: name}})
		}
	}
	for _, name := range words("file") {
		if _, err := s.Resolver.Path(filepath.Join(s.Dir, name), false); err != nil {
			s.FailWith(m.Get("file"), err)
		}
	}
	return touch{f}
}}}

// desk is books in which Ann writes flows and Bob reviews them.
type desk struct {
	*testing.T
	ctx      context.Context
	kinds    []task.Kind
	ann, bob books.Session
}

func newDesk(t *testing.T) *desk {
	s := bookstest.New(t)
	return &desk{t, t.Context(), touching, bookstest.As(s, "ann"), bookstest.As(s, "bob")}
}

func (d *desk) must(_ any, err error) {
	d.Helper()
	bookstest.Must(d, err)
}

// refuses returns a check of an operation's error.
func (d *desk) refuses(wants ...string) func(any, error) {
	return func(_ any, err error) {
		d.Helper()
		if err == nil {
			err = errors.New("no error")
		}
		d.holds(err.Error(), wants...)
	}
}

func (d *desk) holds(text string, wants ...string) {
	d.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			d.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (d *desk) text(answer interface{ WriteText(io.Writer) error }, err error) string {
	d.Helper()
	bookstest.Must(d, err)
	var b strings.Builder
	bookstest.Must(d, answer.WriteText(&b))
	return b.String()
}

// load reads a flow whose first task is on line 3.
func (d *desk) load(name, tasks string, files ...string) *spec.Flow {
	d.Helper()
	f, err := tasktest.Load(d, d.kinds, "flow: "+name+"\ntasks:\n  "+tasks+"\n", files...)
	bookstest.Must(d, err)
	return f
}

// tried is load, with a trial by Ann that has succeeded.
func (d *desk) tried(name, tasks string, files ...string) *spec.Flow {
	d.Helper()
	f := d.load(name, tasks, files...)
	d.try(f)
	return f
}

func (d *desk) submit(f *spec.Flow) (*release.Receipt, error) {
	return release.Submit(d.ctx, d.ann, f, release.Request{})
}

func (d *desk) approved(name, tasks string, files ...string) {
	d.Helper()
	r, err := d.submit(d.tried(name, tasks, files...))
	bookstest.Must(d, err)
	d.must(release.Approve(d.ctx, d.bob, name, r.Version, ""))
}

func (d *desk) release(name string, number int64) (*release.Outcome, error) {
	return release.Release(d.ctx, d.ann, d.kinds, name, number, "")
}

func (d *desk) released(name, tasks string, files ...string) {
	d.Helper()
	d.approved(name, tasks, files...)
	d.must(d.release(name, 0))
}

func (d *desk) review(name string) (*release.Evidence, error) {
	return release.Review(d.ctx, d.bob, d.kinds, name, 0, release.Scope{})
}

func (d *desk) wantLive(name string, want int64) {
	d.Helper()
	d.must(nil, d.ann.Read(d.ctx, "test", func(tx *books.Tx) error {
		d.Helper()
		head, err := version.HeadOf(tx, task.Production, name)
		if (head == nil) != (want == 0) || head != nil && (head.Version != want || head.Principal != "ann") {
			d.Errorf("production has %+v, want version %d", head, want)
		}
		return err
	}))
}

// logged returns the log's actions, each with its actor.
func (d *desk) logged() (entries []string) {
	d.must(nil, d.ann.Read(d.ctx, "test", func(tx *books.Tx) error {
		return tx.Each(`SELECT actor || ':' || action FROM log WHERE workspace = $1 ORDER BY seq`, []any{tx.Workspace}, func(scan books.Scan) error {
			entries = append(entries, "")
			return scan(&entries[len(entries)-1])
		})
	}))
	return entries
}

// idle is an executor whose every attempt succeeds.
type idle struct{ schedule.Executor }

func (idle) Run(context.Context, task.Order, io.Writer) (task.Result, error) {
	return task.Result{}, nil
}

func (d *desk) try(f *spec.Flow) {
	d.Helper()
	d.must(schedule.Try(d.ctx, d.ann, f, tasktest.Date, nil, schedule.Options{Executor: idle{}, Poll: time.Millisecond}))
}
