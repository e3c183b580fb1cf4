//go:build integration && linux

package integration

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// onTerminal runs a command with standard error on a terminal, and returns what that was sent.
func (s *site) onTerminal(columns uint16, command []string) (*process, string) {
	screen, terminal, err := pty.Open()
	must(s.T, err)
	must(s.T, pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: columns}))
	p := s.start(command, func(cmd *exec.Cmd) { cmd.Stderr = terminal })
	must(s.T, terminal.Close())
	sent, err := io.ReadAll(screen)
	if !errors.Is(err, syscall.EIO) { // which is how a terminal ends
		must(s.T, err)
	}
	must(s.T, screen.Close())
	return p, string(sent)
}

func TestProgressOnTerminal(t *testing.T) {
	s := newSite(t)
	s.write("large.csv", 200_000)
	for _, columns := range []uint16{30, 80} {
		p, sent := s.onTerminal(columns, s.command("large.csv", "--json"))
		p.exits(0)
		if !regexp.MustCompile(`\d+% \|`).MatchString(sent) || strings.Contains(sent, "\n") {
			t.Errorf("want a bar on one line, got %q", sent)
		}
		var line []rune
		for drawn := range strings.SplitSeq(sent, "\r") {
			over := []rune(drawn)
			line = append(over, line[min(len(over), len(line)):]...)
		}
		if len(line) >= int(columns) || strings.TrimSpace(string(line)) != "" {
			t.Errorf("the bar must fit %d columns and be erased, but leaves %q", columns, string(line))
		}
		if !json.Valid(p.stdout.Bytes()) {
			t.Errorf("standard output is not just the summary:\n%s", &p.stdout)
		}
	}
}

func TestSilenceOffTerminal(t *testing.T) {
	s := newSite(t)
	s.write("large.csv", 200_000)
	p := s.start(s.command("large.csv"))
	p.exits(0)
	if p.stderr.Len() > 0 || strings.ContainsAny(p.stdout.String(), "\r\x1b") {
		t.Errorf("standard error has %q, and standard output %q", &p.stderr, &p.stdout)
	}
}

func TestCheckPointsAtTheErrorOnTerminal(t *testing.T) {
	s := newSite(t)
	must(t, os.WriteFile(s.path("plan.yaml"), []byte(strings.Replace(plan, "amount: amount", "amount: amuont", 1)), 0o644))
	p, sent := s.onTerminal(80, []string{program, "check", "plan.yaml"})
	p.exits(2)
	if want := "\n    amount: amuont\r\n            ^\r\n"; !strings.Contains(sent, want) {
		t.Errorf("got %q, want it to have %q", sent, want)
	}
}
