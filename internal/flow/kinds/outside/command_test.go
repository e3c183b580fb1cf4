//go:build unix

package outside

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/task"
)

func TestAProgramGetsOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("KEPT_BACK", "1")
	t.Setenv("WORD", password)
	r, turn := prepared(t, `command: {run: [./job.sh, "{value}", "", "{files}"], env: {V: "<{value}>"}, secrets: {S: WORD}, writes: "out_{date}"}`,
		"job.sh", "#!/bin/sh\nprintf '%s|' \"$@\" \"$V\" \"$KEPT_BACK\" > out_$TIEOUT_DATE\necho it is $S >&2")
	r.Needed = []task.Needed{{Result: task.Result{Files: []task.File{{Name: "/a b"}, {Name: "c"}}}}}
	bookstest.Must(t, turn(t.Context()))
	got, _ := os.ReadFile(filepath.Join(r.Home, r.Result.Files[0].Name))
	if string(got) != awkward+"||/a b|"+r.Home+"/c|<"+awkward+">||" || r.Result.Summary != "job.sh succeeded: it is ***" {
		t.Errorf("%s %v", got, r.Result)
	}
	if r.Params["value"] = "--force"; outcome(turn(t.Context())) != "final" {
		t.Error("a value became an option")
	}
	if r.Params["value"], r.Commands = "x", false; outcome(turn(t.Context())) != "final" {
		t.Error("commands are not allowed")
	}
}

func TestTheLogIsBounded(t *testing.T) {
	r, turn := prepared(t, `command: [sh, -c, "head -c 300000 /dev/zero | tr '\\0' x; echo; seq 50000; exit 3"]`)
	var log strings.Builder
	r.Log = slog.New(slog.NewTextHandler(&log, nil))
	err := turn(t.Context())
	if outcome(err) != "retry" || !strings.Contains(err.Error(), "exit status 3: 50000") || log.Len() > 300<<10 || !strings.Contains(log.String(), "lines=47951") {
		t.Error(err, log.Len())
	}
}

// family starts a grandchild that ignores SIGTERM. The pipe that it writes to ends only when it does.
const family = `trap "" TERM; (echo up; exec sleep 600) > "$0" & wait`

// watchFamily returns once the grandchild is up, with a function that waits for its end.
func watchFamily(t *testing.T, start func(pipe string)) (awaitEnd func()) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	bookstest.Must(t, syscall.Mkfifo(pipe, 0o600))
	start(pipe)
	file, err := os.Open(pipe)
	bookstest.Must(t, err)
	_, err = bufio.NewReader(file).ReadString('\n')
	bookstest.Must(t, err)
	return func() {
		_, err := io.Copy(io.Discard, file)
		bookstest.Must(t, errors.Join(err, file.Close()))
	}
}

func TestCancellingEndsTheWholeGroup(t *testing.T) {
	defer func(usual time.Duration) { grace = usual }(grace)
	grace = time.Millisecond
	r, turn := prepared(t, `command: [sh, -c, '`+family+`', "{value}"]`)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	awaitEnd := watchFamily(t, func(pipe string) {
		r.Params["value"] = pipe
		go func() { ended <- turn(ctx) }()
	})
	cancel()
	if awaitEnd(); !errors.Is(<-ended, context.Canceled) {
		t.Error("it was not cancelled")
	}
}

func TestKillingTieoutEndsTheWholeGroup(t *testing.T) {
	if pipe := os.Getenv("FAMILY_PIPE"); pipe != "" {
		t.Fatal(supervise(t.Context(), exec.Command("sh", "-c", family, pipe), func(io.Reader) { println("guarded") }))
	}
	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	said, err := parent.StderrPipe()
	bookstest.Must(t, err)
	awaitEnd := watchFamily(t, func(pipe string) {
		parent.Env = append(os.Environ(), "FAMILY_PIPE="+pipe)
		bookstest.Must(t, parent.Start())
	})
	_, err = bufio.NewReader(said).ReadString('\n')
	bookstest.Must(t, errors.Join(err, parent.Process.Kill()))
	_ = parent.Wait()
	awaitEnd()
}
