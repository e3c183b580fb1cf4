// Package shell runs tieout's commands for an example, as a person would type them.
package shell

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tieout/tieout/internal/cli"
)

// Shell works in the current folder. After a failure it does nothing.
type Shell struct {
	Out    io.Writer
	Script strings.Builder // every command
	Err    error
}

// Say prints a comment.
func (s *Shell) Say(format string, args ...any) {
	if s.Err == nil {
		fmt.Fprintf(io.MultiWriter(s.Out, &s.Script), "\n# "+format+"\n", args...)
	}
}

// Quietly runs a command on the books, and returns its whole line and what it printed.
func (s *Shell) Quietly(status int, command string) (line, output string) {
	if s.Err != nil {
		return "", ""
	}
	line = "tieout " + command + " --books books"
	fmt.Fprintln(&s.Script, line)
	words := csv.NewReader(strings.NewReader(line))
	words.Comma = ' '
	args, err := words.Read()
	if s.Err = err; err != nil {
		return "", ""
	}
	var printed bytes.Buffer
	if got := cli.Main(args[1:], &printed, &printed); got != status {
		s.Err = fmt.Errorf("%s ended with status %d, not %d:\n%s", line, got, status, &printed)
	}
	return line, printed.String()
}

// Show runs a command that should end with some status, and prints it with its output.
func (s *Shell) Show(status int, format string, args ...any) {
	if line, output := s.Quietly(status, fmt.Sprintf(format, args...)); s.Err == nil {
		fmt.Fprintf(s.Out, "$ %s\n%s", line, output)
	}
}

// ShowEnd is Show for a long output, of which the last line is enough.
func (s *Shell) ShowEnd(status int, command string) {
	if line, output := s.Quietly(status, command); s.Err == nil {
		fmt.Fprintf(s.Out, "$ %s\n...\n%s", line, output[strings.LastIndex(strings.TrimSpace(output), "\n")+1:])
	}
}

// Copy is cp.
func (s *Shell) Copy(from, to string) {
	if s.Err != nil {
		return
	}
	fmt.Fprintf(&s.Script, "cp %s %s\n", from, to)
	fmt.Fprintf(s.Out, "$ cp %s %s\n", from, to)
	var content []byte
	if content, s.Err = os.ReadFile(from); s.Err == nil {
		s.Err = os.WriteFile(to, content, 0o666)
	}
}
