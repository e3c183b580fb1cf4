package outside

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// awkward is a value that would break out of wherever it was pasted.
const awkward = `a/../b?c=d&e#f "g" {date} $(touch x); 'h' 中`

const head = "flow: night\nparams: {value: x}\nchannels: {ops: {connection: service, kind: webhook}, chat: {connection: service, kind: slack}}\ntasks:\n  it:\n    "

// prepared returns a run of one task, and a function that takes a turn at it as an executor would.
func prepared(t *testing.T, text string, files ...string) (*task.Run, func(context.Context) error) {
	t.Helper()
	f, err := tasktest.Load(t, Kinds, head+text, files...)
	bookstest.Must(t, err)
	r := tasktest.NewRun(t, tasktest.NewSite(t), f, "it")
	r.Params["value"], r.Commands = awkward, true
	return r, func(ctx context.Context) error {
		r.Result = task.Result{}
		err := f.Step("it").Task.Run(ctx, r)
		if later, ok := errors.AsType[*task.Later](err); ok {
			r.Note = later.Note
		}
		return err
	}
}

// outcome names what an executor would make of an error.
func outcome(err error) string {
	switch {
	case err == nil:
		return "done"
	case errors.As(err, new(*task.Later)):
		return "later"
	case errors.As(err, new(task.Final)):
		return "final"
	}
	return "retry"
}

func TestMistakesInTheFile(t *testing.T) {
	for text, want := range map[string]string{
		`notify: opps`: `did you mean "ops"`,
		`http: {connection: "https://x.example", start: /a}`:                    "is a name",
		`http: {connection: s, start: /a, poll: /b}`:                            `lacks the key "done"`,
		`http: {connection: s, start: /a, poll: "/{job}", done: {status: 200}}`: `no parameter "job"`,
		`http: {connection: s, start: "/a?b=c"}`:                                "under query:",
		`http: {connection: s, start: {headers: {Authorization: Basic abc}}}`:   "is a credential",
		`http: {connection: s, start: {json: '{{"a": 1}}'}}`:                    "write it in YAML",
		`command: echo hello`:                       "is a list",
		`command: [echo, "--day={date}"]`:           "whole argument",
		`command: ["{value}"]`:                      "run as a program",
		`command: [bash, -e, -c, "{value}"]`:        "run as a program",
		`command: [./missing.sh]`:                   "not a file in the flow's folder",
		`command: {run: x, env: {PATH: "{value}"}}`: "could choose",
	} {
		if _, err := tasktest.Load(t, Kinds, head+text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "flow.yaml:6:") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
