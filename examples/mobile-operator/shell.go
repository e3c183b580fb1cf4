package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tieout/tieout/internal/cli"
)

// shell runs tieout's commands in the current folder, as a person would type them. After a failure it does nothing.
type shell struct {
	out    io.Writer
	script strings.Builder // every command
	err    error
}

func (s *shell) say(format string, args ...any) {
	if s.err == nil {
		fmt.Fprintf(io.MultiWriter(s.out, &s.script), "\n# "+format+"\n", args...)
	}
}

// quietly runs a command on the books, and returns its whole line and what it printed.
func (s *shell) quietly(status int, command string) (line, output string) {
	if s.err != nil {
		return "", ""
	}
	line = "tieout " + command + " --books books"
	fmt.Fprintln(&s.script, line)
	words := csv.NewReader(strings.NewReader(line))
	words.Comma = ' '
	args, err := words.Read()
	if s.err = err; err != nil {
		return "", ""
	}
	var printed bytes.Buffer
	if got := cli.Main(args[1:], &printed, &printed); got != status {
		s.err = fmt.Errorf("%s ended with status %d, not %d:\n%s", line, got, status, &printed)
	}
	return line, printed.String()
}

// show runs a command that should end with some status, and prints it with its output.
func (s *shell) show(status int, format string, args ...any) {
	if line, output := s.quietly(status, fmt.Sprintf(format, args...)); s.err == nil {
		fmt.Fprintf(s.out, "$ %s\n%s", line, output)
	}
}

// showEnd is show for a long output, of which the last line is enough.
func (s *shell) showEnd(status int, command string) {
	if line, output := s.quietly(status, command); s.err == nil {
		fmt.Fprintf(s.out, "$ %s\n...\n%s", line, output[strings.LastIndex(strings.TrimSpace(output), "\n")+1:])
	}
}

func (s *shell) copy(from, to string) {
	if s.err != nil {
		return
	}
	fmt.Fprintf(&s.script, "cp %s %s\n", from, to)
	fmt.Fprintf(s.out, "$ cp %s %s\n", from, to)
	var content []byte
	if content, s.err = os.ReadFile(from); s.err == nil {
		s.err = os.WriteFile(to, content, 0o666)
	}
}
