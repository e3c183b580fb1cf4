//go:build integration && linux

// Package integration tests the built program as a process: signals, limits
// and terminals. Run it with "make integration".
package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/bench/rig"
)

var program string

func TestMain(m *testing.M) {
	// A shell's background jobs ignore Ctrl-C, and the program would inherit that.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	dir, err := os.MkdirTemp("", "tieout-integration-")
	if err != nil {
		log.Fatal(err)
	}
	status := 1
	if program, err = rig.Build(context.Background(), dir); err == nil {
		status = m.Run()
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}

const (
	header = "id,memo,amount\n"
	plan   = `name: drill
sides:
  shop:
    from: '{shop}'
    fields: {id: text, memo: text, amount: decimal(2)}
    amount: amount
  bank:
    from: small.csv
    fields: {id: text, amount: decimal(2)}
    amount: amount
match:
  - name: exact
    where: [shop.id = bank.id, shop.amount = bank.amount]
`
)

// rows returns records that are all different, and about 64 bytes each.
func rows(from, n int) []byte {
	var b []byte
	for i := from; i < from+n; i++ {
		b = fmt.Appendf(b, "%012d,%040x,%d.50\n", i, uint64(i)*0x9e3779b97f4a7c15, i%100000)
	}
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a folder with a plan, and an earlier result in results/out.
type site struct {
	*testing.T
	dir     string
	earlier string // that result's fingerprint
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	for _, dir := range []string{"results", "scratch", "tmp"} {
		must(t, os.Mkdir(s.path(dir), 0o755))
	}
	must(t, os.WriteFile(s.path("plan.yaml"), []byte(plan), 0o644))
	s.write("small.csv", 10)
	s.start(s.command("small.csv")).exits(0)
	s.earlier = s.fingerprint()
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name string, n int) {
	must(s.T, os.WriteFile(s.path(name), append([]byte(header), rows(0, n)...), 0o644))
}

func (s *site) fingerprint() string {
	sum, err := rig.Fingerprint(s.path("results/out"), "")
	must(s.T, err)
	return sum
}

func (s *site) list(dir string) []string {
	names, err := rig.Names(s.path(dir))
	must(s.T, err)
	return names
}

func (s *site) holds(dir string, want ...string) {
	s.Helper()
	if got := s.list(dir); !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", dir, got, want)
	}
}

func (s *site) keptEarlierResult() {
	s.Helper()
	if s.fingerprint() != s.earlier {
		s.Error("the earlier result has changed")
	}
}

func (s *site) leftNothing() {
	s.Helper()
	s.holds("results", "out")
	s.holds("scratch")
	s.holds("tmp")
}

// command is a run with the shop's side read from a file of the site.
func (s *site) command(shop string, flags ...string) []string {
	return append([]string{program, "run", "plan.yaml", "--set", "shop=" + shop, "--out", "results/out", "--scratch", "scratch"}, flags...)
}

// process is a started command.
type process struct {
	*testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
}

func (s *site) start(command []string, adjust ...func(*exec.Cmd)) *process {
	// The deadline only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	p := &process{T: s.T, cmd: exec.CommandContext(ctx, command[0], command[1:]...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = s.dir, append(os.Environ(), "TMPDIR="+s.path("tmp"))
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	for _, f := range adjust {
		f(p.cmd)
	}
	s.Cleanup(cancel)
	must(s.T, p.cmd.Start())
	s.Cleanup(func() { <-p.done })
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // exits and diesOf judge the state
	}()
	return p
}

func (p *process) exits(status int, says ...string) {
	p.Helper()
	<-p.done
	if p.cmd.ProcessState.ExitCode() != status {
		p.Fatalf("%v, want status %d\n%s", p.cmd.ProcessState, status, &p.stderr)
	}
	for _, text := range says {
		if !strings.Contains(p.stderr.String(), text) {
			p.Errorf("standard error lacks %q:\n%s", text, &p.stderr)
		}
	}
}

func (p *process) diesOf(want syscall.Signal) {
	p.Helper()
	<-p.done
	if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != want {
		p.Fatalf("%v, want signal: %v\n%s", p.cmd.ProcessState, want, &p.stderr)
	}
}

// isSpilling looks among the open files, since scratch files have no names.
func (p *process) isSpilling() bool {
	descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.cmd.Process.Pid))
	must(p.T, err)
	return slices.ContainsFunc(descriptors, func(fd string) bool {
		target, _ := os.Readlink(fd)
		info, err := os.Stat(fd)
		return err == nil && filepath.Base(filepath.Dir(target)) == "scratch" && info.Size() > 0
	})
}
