//go:build integration && linux

package integration

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/integration/servers"
)

// desk is a user's folder, with a connections file, and a home that has nothing in it.
type desk struct {
	*testing.T
	dir string
	env []string
}

func newDesk(t *testing.T) *desk {
	dir := t.TempDir()
	return &desk{t, dir, []string{"HOME=" + dir, "TIEOUT_CONNECTIONS=connections.yaml", "SECRET=" + servers.Password}}
}

func (d *desk) put(name, content string) {
	path := filepath.Join(d.dir, name)
	must(d.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(d.T, os.WriteFile(path, []byte(content), 0o644))
}

func (d *desk) get(name string) string {
	content, err := os.ReadFile(filepath.Join(d.dir, name))
	must(d.T, err)
	return string(content)
}

// tieout runs the program, whose output must match a pattern and never hold the password.
func (d *desk) tieout(status int, says string, args ...string) string {
	d.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, d.env, &out, &out
	_ = cmd.Run() // the status says it all
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(says).Match(out.Bytes()) || strings.Contains(out.String(), "w0rd") {
		d.Fatalf("tieout %q: want status %d and %q, got %v:\n%s", args, status, says, cmd.ProcessState, &out)
	}
	return out.String()
}

// flaky passes connections on to a server, and cuts each after so many bytes from it.
func flaky(t *testing.T, server string, most int64) (addr string, cuts *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	cuts = new(atomic.Int32)
	relay := func(near net.Conn) {
		defer func() { _ = near.Close() }()
		far, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		if _, err := io.CopyN(near, far, most); err == nil {
			cuts.Add(1)
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn)
		}
	}()
	return listener.Addr().String(), cuts
}
