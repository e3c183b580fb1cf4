package files

import (
	"errors"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// prepared returns a run of one task, and a function that makes an attempt at it.
func prepared(t *testing.T, site *task.Site, text string) (*task.Run, func() error) {
	t.Helper()
	f, err := tasktest.Load(t, Kinds, "flow: night\ntimezone: Asia/Shanghai\npartitions: [gd, js]\nparams: {resent: refuse}\ntasks:\n  it: {each: partition, "+text+"}")
	bookstest.Must(t, err)
	r := tasktest.NewRun(t, site, f, "it")
	r.Partition = "gd"
	return r, func() error {
		r.Result = task.Result{}
		return f.Step("it").Task.Run(t.Context(), r)
	}
}

func isFinal(err error) bool { return errors.As(err, new(task.Final)) }

func says(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func namesOf(r *task.Run) string {
	var names []string
	for _, f := range r.Result.Files {
		names = append(names, f.Name)
	}
	return strings.Join(names, " ")
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		`arrive: {marker: .ok}`:                                            `lacks the key "files"`,
		`arrive: {files: a, deadline: "25:00"}`:                            "time of day",
		`arrive: "in/{day}.csv"`:                                           "no parameter",
		`arrive: "sftp://a:secret@bank.example/x"`:                         "holds a password",
		`backup: sftp://bank.example/x`:                                    "cannot be written",
		`validate: {name: in/a.csv}`:                                       "no folder",
		`validate: {min_size: 2kB, max_size: 1kB}`:                         "no file could pass",
		`validate: {control: {file: x, count: n}}`:                         "fields",
		`validate: {fields: {a: text}, seen: never}`:                       "seen cannot be",
		`validate: {fields: {a: text}, control: {file: x, total: {a: 1}}}`: "not a number",
	} {
		_, err := tasktest.Load(t, Kinds, "flow: night\ntasks:\n  it: {"+text+"}")
		says(t, err, want, "flow.yaml:3:")
	}
}
