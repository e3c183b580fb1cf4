//go:build integration && linux

package integration

import (
	"os"
	"syscall"
)

// pipe is an input that does not end, so a run stays where a test wants it.
type pipe struct {
	file   *os.File
	reader *process
	sent   int // records
}

// startOnPipe returns once the command has opened a named pipe.
func (s *site) startOnPipe(name string, command []string) (*process, *pipe) {
	s.Helper()
	must(s.T, syscall.Mkfifo(s.path(name), 0o600))
	p := s.start(command)
	in := &pipe{reader: p}
	opened := make(chan error, 1)
	go func() {
		var err error
		in.file, err = os.OpenFile(s.path(name), os.O_WRONLY, 0)
		opened <- err
	}()
	select {
	case err := <-opened:
		must(s.T, err)
	case <-p.done:
		s.Fatalf("the run ended without opening %s:\n%s", name, &p.stderr)
	}
	s.Cleanup(func() { must(s.T, in.file.Close()) })
	return p, in
}

// send returns once the run has taken all but a pipeful of some more records.
func (in *pipe) send() error {
	const batch = 10_000
	text := rows(in.sent, batch)
	if in.sent == 0 {
		text = append([]byte(header), text...)
	}
	in.sent += batch
	_, err := in.file.Write(text)
	return err
}

func (in *pipe) sendUntil(reached func() bool) {
	in.reader.Helper()
	for !reached() {
		if err := in.send(); err != nil {
			<-in.reader.done
			in.reader.Fatalf("the run ended early: %v\n%s", in.reader.cmd.ProcessState, &in.reader.stderr)
		}
		if in.sent > 20_000_000 {
			in.reader.Fatal("the run took over a gigabyte without getting there")
		}
	}
}

// isUnderWay is true well past the start that is read ahead to find the header.
func (in *pipe) isUnderWay() bool { return in.sent >= 400_000 }
