//go:build unix

package outside

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
)

// wardenVariable makes this program a warden.
const wardenVariable = "TIEOUT_COMMAND_WARDEN"

// warden is a second process that kills the groups of running commands once its input ends, and so however this one does.
// Each line is a group that has begun, or with a minus one that is over.
type warden struct {
	mu       sync.Mutex
	lifeline io.WriteCloser
	groups   map[int]bool
}

var theWarden = warden{groups: map[int]bool{}}

func init() {
	if os.Getenv(wardenVariable) == "" {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		group, _ := strconv.Atoi(lines.Text())
		theWarden.note(group)
	}
	for group := range theWarden.groups {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may be empty
	}
	os.Exit(0)
}

func (w *warden) note(group int) {
	if delete(w.groups, -group); group > 1 {
		w.groups[group] = true
	}
}

// tell starts a warden if there is none, or if it has been killed. With 0 that is all it does.
func (w *warden) tell(group int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.note(group); w.lifeline != nil {
		if _, err := fmt.Fprintln(w.lifeline, group); err == nil {
			return nil
		}
	}
	program := "/proc/self/exe" // which holds even if an upgrade has put another in its place
	if _, err := os.Stat(program); err != nil {
		program, _ = os.Executable() // starting it will fail
	}
	cmd := exec.Command(program)
	cmd.Args = []string{os.Args[0], "command-warden"} // only for ps
	cmd.Env = []string{wardenVariable + "=1", "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // so that a signal to this one's group spares it
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the process that ends commands with this one: %w", err)
	}
	go func() { _ = cmd.Wait() }() // the next write will tell
	w.lifeline = lifeline
	for group := range w.groups {
		fmt.Fprintln(lifeline, group)
	}
	return nil
}
