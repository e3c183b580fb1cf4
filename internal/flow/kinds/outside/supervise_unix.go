//go:build unix

package outside

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// grace is how long a program has between SIGTERM and SIGKILL.
var grace = 5 * time.Second

// supervise runs a program in a process group of its own, of which nothing is left when it returns, or when this process ends.
func supervise(ctx context.Context, cmd *exec.Cmd, read func(io.Reader)) error {
	if err := theWarden.tell(0); err != nil {
		return err
	}
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }() // it was only read
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = to, to, &syscall.SysProcAttr{Setpgid: true}
	tieToParent(cmd.SysProcAttr)
	runtime.LockOSThread() // that tie is to the thread
	defer runtime.UnlockOSThread()
	err = cmd.Start()
	if _ = to.Close(); err != nil {
		return err
	}
	group := cmd.Process.Pid
	signal := func(s syscall.Signal) { _ = syscall.Kill(-group, s) } // it may be empty
	unguarded := theWarden.tell(group)
	if unguarded != nil {
		signal(syscall.SIGKILL)
	}
	ended, drained := make(chan error, 1), make(chan struct{})
	go func() { ended <- cmd.Wait() }()
	go func() {
		defer close(drained)
		read(from)
	}()
	select {
	case err = <-ended:
	case <-ctx.Done():
		signal(syscall.SIGTERM)
		select {
		case err = <-ended:
		case <-time.After(grace):
			signal(syscall.SIGKILL)
			err = <-ended
		}
	}
	signal(syscall.SIGKILL)
	_ = theWarden.tell(-group)                      // one that has gone remembers nothing
	_ = from.SetReadDeadline(time.Now().Add(grace)) // a process that has left the group may hold the pipe
	if <-drained; unguarded != nil {
		return unguarded
	}
	return err
}
