//go:build integration

package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/tieout/tieout/bench/rig"
)

// process is tieout serve on a free port of loopback. All that it keeps is in dir.
type process struct {
	ctx          context.Context
	program, dir string
	env          []string

	url    string
	cmd    *exec.Cmd
	exited chan struct{}
}

func (p *process) books() string { return filepath.Join(p.dir, "books") }

func (p *process) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, p.program, append(args, "--books", p.books())...)
	cmd.Dir = p.dir
	cmd.Env = append(append(os.Environ(), "XDG_CONFIG_HOME="+filepath.Join(p.dir, "config"), "XDG_DATA_HOME="+filepath.Join(p.dir, "data")), p.env...)
	return cmd
}

func (p *process) start() error {
	output, err := os.Create(filepath.Join(p.dir, "output"))
	if err != nil {
		return err
	}
	cmd, exited := p.command("serve", "--listen", "0"), make(chan struct{})
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmp.Or(cmd.Start(), output.Close()); err != nil {
		return err
	}
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // stop looks at how it ended
		close(exited)
	}()
	p.url, err = p.awaitPrinted(`Tieout is at (\S+)\n`)
	return err
}

func (p *process) printed() []byte {
	text, _ := os.ReadFile(filepath.Join(p.dir, "output")) // without it, nothing was printed
	return text
}

// awaitPrinted returns the pattern's group.
func (p *process) awaitPrinted(pattern string) (found string, err error) {
	wanted := regexp.MustCompile(pattern)
	err = rig.Await(p.ctx, "the server to print "+pattern, 10*time.Millisecond, func() (bool, error) {
		if match := wanted.FindSubmatch(p.printed()); match != nil {
			found = string(match[1])
			return true, nil
		}
		select {
		case <-p.exited:
			return false, fmt.Errorf("the server ended with %v", p.cmd.ProcessState)
		default:
			return false, nil
		}
	})
	return found, err
}

func (p *process) kill() error {
	err := p.cmd.Process.Kill()
	<-p.exited
	return err
}

func (p *process) stop() error {
	if p.cmd == nil {
		return nil
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	select {
	case <-p.exited:
	case <-time.After(time.Minute):
		return errors.Join(errors.New("the server did not end when it was asked to"), p.kill())
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("the server ended with %v", p.cmd.ProcessState)
	}
	return nil
}

// peak is the most that it has had resident since its start, in MiB.
func (p *process) peak() (int64, error) {
	bytes, err := rig.PeakOf(p.cmd.Process.Pid)
	return bytes >> 20, err
}
