// Package transfertest runs tasks that move rows, each from a line of YAML.
package transfertest

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/kinds/transfer"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// Rig is a site with connections of its own.
type Rig struct {
	testing.TB
	*task.Site
	// Adjust changes each run before it starts.
	Adjust func(*task.Run)
}

// New takes the text of a connections file.
func New(t testing.TB, connections string) *Rig {
	r := &Rig{TB: t, Site: tasktest.NewSite(t), Adjust: func(*task.Run) {}}
	if connections != "" {
		r.Write("connections.yaml", connections)
		r.Resolver.Connections = filepath.Join(r.Home, "connections.yaml")
	}
	return r
}

// Write puts files in the home folder, by name and content in turn.
func (r *Rig) Write(files ...string) { tasktest.Write(r, r.Home, files...) }

// Read returns a file of the home folder.
func (r *Rig) Read(name string) string {
	r.Helper()
	text, err := os.ReadFile(filepath.Join(r.Home, name))
	bookstest.Must(r, err)
	return string(text)
}

// Load reads a flow of one task, such as "load: {…}", beside some files.
func Load(t testing.TB, text string, files ...string) (*spec.Flow, error) {
	t.Helper()
	return tasktest.Load(t, transfer.Kinds, "flow: f\npartitions: [gd, js]\nparams: {region: north}\ntasks:\n  t: {"+text+"}\n", files...)
}

// Try runs a task.
func (r *Rig) Try(text string, files ...string) (task.Result, error) {
	r.Helper()
	f, err := Load(r, text, files...)
	if err != nil {
		return task.Result{}, err
	}
	run := tasktest.NewRun(r, r.Site, f, "t")
	r.Adjust(run)
	err = f.Steps[0].Task.Run(r.Context(), run)
	return run.Result, err
}

// Do runs a task that must succeed.
func (r *Rig) Do(text string, files ...string) task.Result {
	r.Helper()
	result, err := r.Try(text, files...)
	if err != nil {
		r.Fatalf("%s: %v", text, err)
	}
	return result
}

// Refuse runs a task that must fail with some words.
func (r *Rig) Refuse(text, words string) {
	r.Helper()
	if _, err := r.Try(text); err == nil || !strings.Contains(err.Error(), words) {
		r.Errorf("%s\n got %v\nwant %s", text, err, words)
	}
}

// Equal compares two texts.
func (r *Rig) Equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// SQL runs a statement on a connection, and returns any rows as "1|a; 2|NULL".
func (r *Rig) SQL(connection, statement string) string {
	r.Helper()
	db, err := engine.Open(r.Context(), r.Site, engine.Address{Connection: connection})
	bookstest.Must(r, err)
	defer db.Close()
	var rows []string
	if !strings.HasPrefix(statement, "select") {
		_, err = db.Exec(r.Context(), statement)
	} else {
		err = db.Each(r.Context(), statement, nil, func(row []sql.NullString) error {
			values := make([]string, len(row))
			for i, v := range row {
				if values[i] = v.String; !v.Valid {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, "|"))
			return nil
		})
	}
	bookstest.Must(r, err)
	return strings.Join(rows, "; ")
}
