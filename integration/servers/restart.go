//go:build integration

package servers

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"
	"time"
)

var errEnded = errors.New("it ended before it answered")

// Halt asks the server to shut down, and waits until it has. Its data stays.
func (s *Server) Halt() { s.end(s.stopSignal(), time.Minute) }

// Kill ends the server as a crash would. Its data stays.
func (s *Server) Kill() { s.end(syscall.SIGKILL, time.Minute) }

// Resume starts a server after Halt or Kill, on the same port and data, and waits until it answers.
func (s *Server) Resume() (err error) {
	if s.process != nil {
		return fmt.Errorf("%s is running already", s.spec.Name)
	}
	// PostgreSQL will not start until the children of one that was killed have gone.
	for range 20 {
		if err = s.launch(); err == nil {
			err = s.await()
		}
		if !errors.Is(err, errEnded) {
			break
		}
		s.Kill()
	}
	if err != nil {
		return fmt.Errorf("starting %s again: %w\n%s", s.spec.Name, err, s.Log())
	}
	return nil
}

// Restart is Halt and Resume.
func (s *Server) Restart() error {
	s.Halt()
	return s.Resume()
}

func (s *Server) stopSignal() syscall.Signal { return cmp.Or(s.spec.StopSignal, syscall.SIGTERM) }

func (s *Server) end(signal syscall.Signal, patience time.Duration) {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(signal)
	select {
	case <-s.exited:
	case <-time.After(patience):
	}
	_ = syscall.Kill(-s.process.Pid, syscall.SIGKILL)
	<-s.exited
	s.process = nil
	_, _ = fmt.Fprintln(s.lifeline) // the group's number may soon be another's
}
