//go:build unix

package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// Capture is a capture's file, and the process that runs it.
type Capture struct {
	Program, File string
	Env           []string

	Cmd    *exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

// NewCapture writes the file of a capture with some name. Connections are NAME=url.
func NewCapture(program, dir, name, text string, connections ...string) (*Capture, error) {
	c := &Capture{Program: program, File: filepath.Join(dir, name+".yaml")}
	for _, connection := range connections {
		c.Env = append(c.Env, "TIEOUT_CONNECTION_"+connection)
	}
	return c, os.WriteFile(c.File, []byte(text), 0o644)
}

// Start runs the capture until Stop, or the end of the context.
func (c *Capture) Start(ctx context.Context) error {
	c.output.Reset()
	cmd, exited := exec.CommandContext(ctx, c.Program, "capture", c.File), make(chan struct{})
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.Env...), &c.output, &c.output
	if err := cmd.Start(); err != nil {
		return err
	}
	c.Cmd, c.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

// Ended returns an error if the process has.
func (c *Capture) Ended() error {
	select {
	case <-c.exited:
		return fmt.Errorf("tieout capture ended, with %v", c.Cmd.ProcessState)
	default:
		return nil
	}
}

// Stop ends the process, if there is one. If it is given an error, it adds what the process printed.
func (c *Capture) Stop(err error) error {
	if c.Cmd == nil {
		return err
	}
	_ = c.Cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	select {
	case <-c.exited:
	case <-time.After(30 * time.Second):
		err = errors.Join(err, errors.New("tieout capture did not end when it was asked to"), c.Cmd.Process.Kill())
		<-c.exited
	}
	if err != nil {
		return fmt.Errorf("%w\ntieout capture printed:\n%s", err, c.output.Bytes()[max(c.output.Len()-8<<10, 0):])
	}
	return nil
}

// Await asks at some interval until the answer is yes or an error, for three minutes at most.
func Await(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-time.After(every):
		}
	}
}
