//go:build integration && linux

package integration

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout"
)

const smallBudget = "--memory=64MiB"

func TestSignalStopsCleanly(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			p, in := s.startOnPipe("pipe.csv", s.command("pipe.csv", smallBudget))
			in.sendUntil(p.isSpilling)
			must(t, p.cmd.Process.Signal(signal))
			// One run's input stalls, and the other's never runs dry.
			for signal == syscall.SIGTERM && in.send() == nil {
				continue
			}
			p.exits(2, "stopped", "earlier result in results/out is untouched")
			s.keptEarlierResult()
			s.leftNothing()
		})
	}
}

func TestSecondCtrlCKills(t *testing.T) {
	s := newSite(t)
	// A plan that never arrives is a wait that the first Ctrl-C cannot end.
	p, _ := s.startOnPipe("pipe.yaml", []string{program, "run", "pipe.yaml"})
	// Signals sent close together may arrive as one, so keep pressing.
	for keys := time.Tick(20 * time.Millisecond); p.cmd.Process.Signal(os.Interrupt) == nil; {
		<-keys
	}
	p.diesOf(syscall.SIGINT)
}

func TestKillWhileReading(t *testing.T) {
	s := newSite(t)
	p, in := s.startOnPipe("pipe.csv", s.command("pipe.csv"))
	in.sendUntil(in.isUnderWay)
	must(t, p.cmd.Process.Kill())
	p.diesOf(syscall.SIGKILL)
	s.keptEarlierResult()
	s.leftNothing()
}

func TestKillWhileSpilling(t *testing.T) {
	s := newSite(t)
	p, in := s.startOnPipe("pipe.csv", s.command("pipe.csv", smallBudget))
	in.sendUntil(p.isSpilling)
	must(t, p.cmd.Process.Kill())
	p.diesOf(syscall.SIGKILL)
	s.keptEarlierResult()
	s.leftNothing()
}

func TestKillWhileWriting(t *testing.T) {
	s := newSite(t)
	s.killWhileWriting()
	s.keptEarlierResult()
	s.holds("scratch")

	s.start(s.command("small.csv")).exits(0)
	s.leftNothing()
}

// killWhileWriting leaves a staging folder with part of a result in it. Nothing
// can hold a run at that point, so if one gets to the end first, another tries.
func (s *site) killWhileWriting() {
	s.write("large.csv", 1_000_000)
	isStaged := func() bool {
		files, err := filepath.Glob(s.path("results/.*/*/breaks-shop.csv"))
		must(s.T, err)
		return len(files) > 0
	}
	for range 5 {
		p := s.start(s.command("large.csv", smallBudget))
		for look := time.Tick(time.Millisecond); !isStaged() && p.cmd.Process.Signal(syscall.Signal(0)) == nil; {
			<-look
		}
		_ = p.cmd.Process.Kill() // it may have finished
		<-p.done
		if isStaged() && s.fingerprint() == s.earlier {
			return
		}
		_, err := tieout.ReadSummary(s.path("results/out"))
		must(s.T, err)
		s.earlier = s.fingerprint()
	}
	s.Fatal("no kill left a staging folder beside the earlier result")
}
