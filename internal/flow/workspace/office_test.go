package workspace

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

var must = bookstest.Must

// office is a workspace in which ann acts, and whose books must pass their audit when the test ends.
type office struct {
	*testing.T
	books.Session
}

func newOffice(t *testing.T) *office {
	config := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "HOME"} {
		t.Setenv(name, config)
	}
	t.Setenv("TIEOUT_CONNECTIONS", "")
	o := &office{t, bookstest.New(t)}
	t.Cleanup(func() {
		verdict, err := audit.Verify(context.Background(), o.Session, audit.Options{})
		if must(t, err); !verdict.Verified {
			t.Errorf("the audit fails: %+v", verdict)
		}
	})
	return o
}

// staffed has the administrator ann and the developer li, who may read everything.
func staffed(t *testing.T) *office {
	o := newOffice(t)
	o.did(AddMember(o.Context(), o.Session, "ann"))
	o.did(AddMember(o.Context(), o.Session, "li", "developer"))
	o.grant("read", "*", "role:developer")
	return o
}

func (o *office) as(actor string) books.Session { return bookstest.As(o.Session, actor) }

func (o *office) did(c *Change, err error) *Change {
	o.Helper()
	must(o, err)
	return c
}

func (o *office) grant(privilege, table, to string) {
	o.Helper()
	o.did(GrantTo(o.Context(), o.Session, Granting{To: []string{to}, Privileges: []string{privilege}, Tables: []string{table}}))
}

func (o *office) mark(as string, columns ...string) *Change {
	o.Helper()
	return o.did(Mark(o.Context(), o.Session, Marking{Columns: columns, As: as}))
}

func (o *office) set(e task.Environment, s Setting) {
	o.Helper()
	o.did(Set(o.Context(), o.Session, e, s))
}

func (o *office) site(e task.Environment, principal string) *task.Site {
	o.Helper()
	site, err := Site(o.Context(), o.Session, e, principal)
	must(o, err)
	return site
}

// release puts a flow in effect in production with derivations such as "dw.a.x<ods.b.y", and then withdraws it.
func (o *office) release(derivations ...string) {
	o.Helper()
	var f task.Footprint
	for _, d := range derivations {
		to, from, _ := strings.Cut(d, "<")
		f.Derivations = append(f.Derivations, task.Derivation{To: column(to), From: []task.Column{column(from)}})
	}
	must(o, o.Write(o.Context(), "test", func(tx *books.Tx) error {
		tx.Unlogged()
		must(o, version.SetHead(tx, task.Production, "f", &version.Version{Number: 1, Outline: version.Outline{Steps: []version.Step{{Footprint: f}}}}, "li"))
		return version.SetHead(tx, task.Production, "f", nil, "li")
	}))
}

func table(name string) task.Table {
	connection, name := access.SplitConnection(name)
	schema, name, _ := strings.Cut(name, ".")
	return task.Table{Connection: connection, Schema: schema, Name: name}
}

func column(name string) task.Column {
	at := strings.LastIndexByte(name, '.')
	if plan, is := strings.CutPrefix(name[:at], "plan "); is {
		return task.Column{Thing: task.Thing{Plan: plan}, Name: name[at+1:]}
	}
	return task.Column{Thing: task.Thing{Table: table(name[:at])}, Name: name[at+1:]}
}

func failure[T any](_ T, err error) error { return err }

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func folder(t *testing.T, path string) *string {
	t.Helper()
	must(t, os.MkdirAll(path, 0o777))
	return &path
}
