package bookkeeping

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// patience is how long any one command may take before it counts as hung.
const patience = 2 * time.Minute

// never is a delay that no command lives to see.
const never = 2 * patience

// office is one set of books, and the folder in which commands work on them.
type office struct {
	*trial
	dir, books string
}

// newOffice does away with the one before it.
func (t *trial) newOffice(ctx context.Context) (*office, error) {
	o := &office{trial: t, dir: filepath.Join(t.Work, "office")}
	err := errors.Join(os.RemoveAll(o.dir), os.MkdirAll(o.papersDir(), 0o755))
	if err == nil {
		o.books, err = t.database.vacate(ctx, o.dir)
	}
	return o, err
}

func (o *office) papersDir() string { return filepath.Join(o.dir, "papers") }

// process is a command that has been started.
type process struct {
	*exec.Cmd
	output  bytes.Buffer
	started time.Time
	cancel  context.CancelFunc
	ctx     context.Context
}

// ending is how a process ended.
type ending struct {
	took   time.Duration
	killed bool // by SIGKILL, while it was alive
	status int
	output string
}

// start starts a step. Those that run at once need different desks, as each writes a result there.
func (o *office) start(ctx context.Context, s step, desk string) (*process, error) {
	args := slices.Concat(s.args, []string{"--books", o.books, "--actor", s.actor})
	if s.papers != "" {
		args = append(args, "--out", filepath.Join(o.papersDir(), s.papers))
	}
	for _, ref := range s.refs {
		args = append(args, o.breakOf[ref])
	}
	p := new(process)
	p.ctx, p.cancel = context.WithTimeout(ctx, patience)
	p.Cmd = exec.CommandContext(p.ctx, o.Tieout, args...)
	p.Dir, p.Stdout, p.Stderr = filepath.Join(o.dir, desk), &p.output, &p.output
	p.Env = []string{"HOME=" + o.dir, "TMPDIR=" + o.dir}
	err := os.MkdirAll(p.Dir, 0o755)
	if p.started = time.Now(); err == nil {
		err = p.Start()
	}
	if err != nil {
		p.cancel()
	}
	return p, err
}

func (p *process) wait() (ending, error) {
	defer p.cancel()
	err := p.Wait()
	if p.ctx.Err() != nil {
		return ending{}, fmt.Errorf("tieout %s did not end: %w", p.Args[1], p.ctx.Err())
	}
	if p.ProcessState == nil {
		return ending{}, err
	}
	status := p.ProcessState.Sys().(syscall.WaitStatus)
	return ending{time.Since(p.started), status.Signaled() && status.Signal() == syscall.SIGKILL, p.ProcessState.ExitCode(), p.output.String()}, nil
}

func (e ending) failure() error {
	if e.status == 0 {
		return nil
	}
	return fmt.Errorf("it failed with status %d:\n%s", e.status, e.output)
}

// attempt runs a step, and kills it if it is still alive after some time.
func (o *office) attempt(ctx context.Context, s step, killAfter time.Duration) (ending, error) {
	p, err := o.start(ctx, s, "desk")
	if err != nil {
		return ending{}, err
	}
	killer := time.AfterFunc(killAfter-time.Since(p.started), func() { _ = p.Process.Kill() }) // it may have ended
	defer killer.Stop()
	return p.wait()
}

// ambush runs a step, and kills it at the first sign of a commit. Chance alone seldom finds the moment between that and its end.
func (o *office) ambush(ctx context.Context, s step) (ending, error) {
	quiet, err := o.database.pulse(ctx, o.books)
	if err != nil {
		return ending{}, err
	}
	p, err := o.start(ctx, s, "desk")
	if err != nil {
		return ending{}, err
	}
	watched := make(chan error)
	go func() {
		now, err := quiet, error(nil)
		for now == quiet && err == nil && p.ctx.Err() == nil {
			time.Sleep(100 * time.Microsecond)
			now, err = o.database.pulse(ctx, o.books)
		}
		_ = p.Process.Kill() // it may have ended
		watched <- err
	}()
	e, err := p.wait()
	return e, errors.Join(err, <-watched)
}

// finish runs steps to their end, and they must succeed.
func (o *office) finish(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		e, err := o.attempt(ctx, s, never)
		if err = errors.Join(err, e.failure()); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (o *office) audit(ctx context.Context) error {
	return o.finish(ctx, step{name: "audit verify", actor: "auditor", args: []string{"audit", "verify"}})
}
