//go:build integration

// Package fleet starts, signals and questions the processes of a capture or a watch, for the drills.
package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// Fleet is the processes of one capture or watch, which share a log. In any arguments, FILE stands for its file.
type Fleet struct {
	Tieout, File string
	Fail         func(error) // hears of a process that ends unasked
	Processes    []*Process  // the oldest first
}

// Process is one that is running.
type Process struct {
	*os.Process
	args  []string
	asked atomic.Bool // to end
	ended chan error
}

func (f *Fleet) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, f.Tieout, args...)
	if i := slices.Index(cmd.Args, "FILE"); i >= 0 {
		cmd.Args[i] = f.File
	}
	return cmd
}

// Start adds a process.
func (f *Fleet) Start(args ...string) error {
	log, err := os.OpenFile(f.File+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the process has its own
	cmd := f.command(context.Background(), args)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &Process{Process: cmd.Process, args: args, ended: make(chan error, 1)}
	go func() {
		err := cmd.Wait()
		if !p.asked.Load() {
			f.Fail(fmt.Errorf("a %s process ended unasked: %v", args[0], cmd.ProcessState))
		}
		p.ended <- err
	}()
	f.Processes = append(f.Processes, p)
	return nil
}

// Args returns those that it was started with.
func (p *Process) Args() []string { return p.args }

// End signals a process, and returns how it ended.
func (f *Fleet) End(i int, signal syscall.Signal) error {
	p := f.Processes[i]
	f.Processes = slices.Delete(f.Processes, i, i+1)
	p.asked.Store(true)
	_ = p.Signal(signal) // one that has gone is reported already
	late := time.AfterFunc(Patience, func() { _ = p.Kill() })
	defer late.Stop()
	return <-p.ended
}

// Kill ends a process as a crash would, and starts another like it.
func (f *Fleet) Kill(i int) error {
	args := f.Processes[i].args
	_ = f.End(i, syscall.SIGKILL)
	return f.Start(args...)
}

// Stop asks the oldest process to end, which it must do cleanly.
func (f *Fleet) Stop() error {
	command := f.Processes[0].args[0]
	if err := f.End(0, syscall.SIGTERM); err != nil {
		return fmt.Errorf("SIGTERM ended a %s process with: %w", command, err)
	}
	return nil
}

// Signal signals every process.
func (f *Fleet) Signal(signal syscall.Signal) (err error) {
	for _, p := range f.Processes {
		err = errors.Join(err, p.Signal(signal))
	}
	return err
}

// Close kills every process.
func (f *Fleet) Close() {
	for len(f.Processes) > 0 {
		_ = f.End(0, syscall.SIGKILL)
	}
}

// Ask runs a command to its end, and returns its output and exit status.
func (f *Fleet) Ask(ctx context.Context, args ...string) ([]byte, int, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Patience)
	defer cancel()
	cmd := f.command(ctx, args)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("tieout %v: %w\n%s%s", args, err, lastOf(out), lastOf(stderr.Bytes()))
	}
	return out, cmd.ProcessState.ExitCode(), err
}

// Run is Ask for a command that must succeed.
func (f *Fleet) Run(ctx context.Context, args ...string) error {
	_, _, err := f.Ask(ctx, args...)
	return err
}

// Explain adds the end of the processes' log to an error.
func (f *Fleet) Explain(err error) error {
	if err == nil {
		return nil
	}
	log, _ := os.ReadFile(f.File + ".log")
	return fmt.Errorf("%w\nthe log of %s ends:\n%s", err, f.File, lastOf(log))
}

// Discreet returns an error if the processes' log has any of some secrets in it.
func (f *Fleet) Discreet(secrets ...string) error {
	log, err := os.ReadFile(f.File + ".log")
	if slices.ContainsFunc(secrets, func(secret string) bool { return bytes.Contains(log, []byte(secret)) }) {
		return errors.New("the log has a secret in it")
	}
	return err
}

func lastOf(output []byte) []byte { return output[max(0, len(output)-6<<10):] }
