package execute_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/execute"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

type act struct {
	word string
	at   fault.Place
}

func (a act) Footprint() task.Footprint { return task.Footprint{Command: a.word == "command"} }

func (a act) Run(_ context.Context, r *task.Run) error {
	switch a.word {
	case "panic":
		panic("at the disco")
	case "fail":
		return &fault.Error{Place: a.at, Problem: "it failed"}
	}
	r.Result.Summary = "done"
	return os.WriteFile(filepath.Join(r.Scratch, "litter"), nil, 0o666)
}

func TestEachTaskFailsAlone(t *testing.T) {
	kinds := []task.Kind{{Name: "act", Read: func(s *task.Source) task.Task { return act{s.Label(s.Node, "act"), s.Place(s.Node)} }}}
	f, err := tasktest.Load(t, kinds, "flow: f\ntasks:\n  a: {act: panic}\n  b: {act: fail}\n  c: {act: command, retries: 9}\n  d: {act: well}")
	bookstest.Must(t, err)
	s, scratch := bookstest.New(t), t.TempDir()
	tasktest.Write(t, scratch, "tieout-flows-dead/ready", "")
	local, err := execute.New(s.Books, execute.Options{Kinds: kinds, Scratch: scratch})
	bookstest.Must(t, err)
	report, err := schedule.Try(t.Context(), s, f, tasktest.Date, nil, schedule.Options{Executor: local})
	bookstest.Must(t, err)
	for i, want := range []string{"failed 1 the task panicked: at the disco", "failed 1 flow.yaml:4:12: it failed", "failed 1 ", "succeeded 1 done"} {
		if got := report.Tasks[i]; !strings.HasPrefix(fmt.Sprintf("%s %d %s%s", got.State, got.Attempt, got.Why, got.Result.Summary), want) {
			t.Errorf("%+v", got)
		}
	}

	home := t.TempDir()
	tasktest.Write(t, home, "20261129.csv", "1", "20261129.csv.ok", "", "20261130.csv", "1", "20261128.csv", "half", "20261128.csv.ok", "")
	for name, second := range map[string]int64{"20261128.csv.ok": 1, "20261128.csv": 2, "20261129.csv": 3, "20261129.csv.ok": 3} {
		bookstest.Must(t, os.Chtimes(filepath.Join(home, name), time.Time{}, time.Unix(second, 0)))
	}
	found, err := local.Look(t.Context(), task.Order{Workspace: s.Workspace, Environment: task.Production, Principal: s.Actor},
		spec.Trigger{Files: filepath.Join(home, "{date:%Y%m%d}*.csv"), Marker: ".ok"}, []string{"2026-11-28", "2026-11-29", "2026-11-30"}, []string{""})
	if err != nil || len(found) != 2 || !found[0].OldMarker || found[1].Date != "2026-11-29" || found[1].OldMarker {
		t.Error(found, err)
	}

	local.Close()
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Error("left behind:", left)
	}
}
