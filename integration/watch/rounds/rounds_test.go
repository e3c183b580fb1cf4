//go:build integration

package rounds_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func TestOnKafka(t *testing.T) {
	broker := servers.For(t, servers.Kafka).Addr
	for name, story := range map[string]func(*roundstest.World){
		"crashes":  func(w *roundstest.World) { w.Crashes(2, 2) },
		"handover": (*roundstest.World).Handover,
		"signals":  signals,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := roundstest.New(t, 1, broker)
			w.Memory = 4 << 20
			story(w)
		})
	}
}

func TestKillsWithTheJournal(t *testing.T) {
	if home := os.Getenv(homeVariable); home != "" {
		serve(roundstest.Join(t, home))
	}
	w := roundstest.New(t, 1, "")
	for range 8 {
		child := spawn(w)
		busy(w)
		kill(child)
	}
	spawn(w)
	check(w)
}

const homeVariable = "TIEOUT_TEST_ROUNDS"

// serve is a spawned process, which runs rounds until it is killed.
func serve(w *roundstest.World) {
	m := w.Mirror("first", roundstest.Tables...)
	m.Broken = func(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
	w.T.Fatal(w.Start(m).Wait())
}

func spawn(w *roundstest.World) *exec.Cmd {
	child := exec.Command(os.Args[0], "-test.v", "-test.run=^TestKillsWithTheJournal$")
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), homeVariable+"="+w.Home()), w.T.Output(), w.T.Output()
	w.Must(child.Start())
	w.T.Cleanup(func() { kill(child) })
	return child
}

func kill(child *exec.Cmd) {
	_ = child.Process.Kill() // it may have ended already
	_ = child.Wait()
}

// busy returns in the middle of some rounds.
func busy(w *roundstest.World) {
	w.Write("a", 20, 30)
	w.Churn()
	w.Must(w.Bus.Sync(w.Ctx))
	round, safe := w.Await(func(*board.Progress) bool { return true }).Round+2, w.Safe(roundstest.Tables...)
	w.Await(func(p *board.Progress) bool { return p.Round >= round || p.Checked >= safe })
}

func check(w *roundstest.World) {
	w.CatchUp()
	w.CheckFindings(w.Mirror("first", roundstest.Tables...))
	w.CheckOutput("first", roundstest.Tables...)
}

// owning waits until just these processes have partitions, and returns the place of the one that leads.
func owning(w *roundstest.World, children ...*exec.Cmd) (leader int) {
	is := func(owner string, child *exec.Cmd) bool {
		return strings.HasSuffix(owner, fmt.Sprint(":", child.Process.Pid))
	}
	p := w.Await(func(p *board.Progress) bool {
		var places []int
		for _, owner := range p.Owners {
			places = append(places, slices.IndexFunc(children, func(child *exec.Cmd) bool { return is(owner, child) }))
		}
		slices.Sort(places)
		return len(slices.Compact(places)) == len(children) && places[0] == 0
	})
	return slices.IndexFunc(children, func(child *exec.Cmd) bool { return is(p.Owners[0], child) })
}

// signals kills each of two processes, and then suspends the leader until the other has taken over.
func signals(w *roundstest.World) {
	children := []*exec.Cmd{spawn(w), spawn(w)}
	owning(w, children...)
	for i := range children {
		busy(w)
		kill(children[i])
		killed := time.Now()
		children[i] = spawn(w)
		owning(w, children...)
		w.T.Log("back after a kill in", time.Since(killed))
	}
	leader := owning(w, children...)
	busy(w)
	w.Must(children[leader].Process.Signal(syscall.SIGSTOP))
	owning(w, children[1-leader])
	busy(w)
	w.Must(children[leader].Process.Signal(syscall.SIGCONT))
	owning(w, children...)
	check(w)
}
