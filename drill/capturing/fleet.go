//go:build integration

package capturing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

// patience is the longest wait for anything that should follow a fault.
const patience = 90 * time.Second

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// await asks until the answer is nil, and gives the last one if patience runs out.
func await(ctx context.Context, every time.Duration, ask func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := ask()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v, %w", patience, err)
		}
		if err := pause(ctx, every); err != nil {
			return err
		}
	}
}

// fleet is the processes of one capture, which share a log.
type fleet struct {
	tieout, file string
	fail         func(error) // hears of a process that ends unasked
	processes    []*process
}

type process struct {
	cmd   *exec.Cmd
	asked atomic.Bool // to end
	ended chan error
}

func (f *fleet) start() error {
	log, err := os.OpenFile(f.file+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the process has its own
	p := &process{cmd: exec.Command(f.tieout, "capture", f.file), ended: make(chan error, 1)}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		err := p.cmd.Wait()
		if !p.asked.Load() {
			f.fail(fmt.Errorf("a capture process ended unasked: %v", p.cmd.ProcessState))
		}
		p.ended <- err
	}()
	f.processes = append(f.processes, p)
	return nil
}

// end signals a process, and returns how it ended.
func (f *fleet) end(i int, signal syscall.Signal) error {
	p := f.processes[i]
	f.processes = append(f.processes[:i], f.processes[i+1:]...)
	p.asked.Store(true)
	_ = p.cmd.Process.Signal(signal) // one that has gone is reported already
	late := time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
	defer late.Stop()
	return <-p.ended
}

// kill ends a process as a crash would, and starts another.
func (f *fleet) kill(i int) error {
	_ = f.end(i, syscall.SIGKILL)
	return f.start()
}

// stop asks the oldest process to end, which it must do cleanly.
func (f *fleet) stop() error {
	if err := f.end(0, syscall.SIGTERM); err != nil {
		return fmt.Errorf("SIGTERM ended a capture process with: %w", err)
	}
	return nil
}

func (f *fleet) signal(signal syscall.Signal) (err error) {
	for _, p := range f.processes {
		err = errors.Join(err, p.cmd.Process.Signal(signal))
	}
	return err
}

func (f *fleet) close() {
	for len(f.processes) > 0 {
		_ = f.end(0, syscall.SIGKILL)
	}
}

// command runs tieout with FILE standing for the capture's, and returns its output and exit status.
func (f *fleet) command(ctx context.Context, args ...string) ([]byte, int, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, f.tieout, args...)
	for i, arg := range cmd.Args {
		if arg == "FILE" {
			cmd.Args[i] = f.file
		}
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("tieout %v: %w\n%s%s", args, err, lastOf(out), lastOf(stderr.Bytes()))
	}
	return out, cmd.ProcessState.ExitCode(), err
}

func (f *fleet) run(ctx context.Context, args ...string) error {
	_, _, err := f.command(ctx, args...)
	return err
}

// explain adds the end of the processes' log to an error.
func (f *fleet) explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(f.file + ".log")
	return fmt.Errorf("%w\nthe capture's log ends:\n%s", err, lastOf(log))
}

func lastOf(output []byte) []byte { return output[max(0, len(output)-6<<10):] }
