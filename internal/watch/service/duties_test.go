package service

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// leading does some duties until the test ends, after an earlier process has left some in trouble.
func leading(t *testing.T, troubled []string, duties ...board.Duty) (troubles func() []string) {
	w, err := spec.Parse(filepath.Join(t.TempDir(), "w.yaml"), []byte("name: w"), plan.Args{})
	must(t, err)
	b, err := board.Open(t.Context(), new(connect.Resolver), w, slog.New(slog.DiscardHandler))
	must(t, err)
	for _, name := range troubled {
		b.NoteTrouble(t.Context(), name, errors.New("down"))
	}
	var running sync.WaitGroup
	running.Go(func() { (&Service{Board: b, Parts: []board.Part{{Duties: duties}}}).lead(t.Context()) })
	t.Cleanup(func() { running.Wait(); b.Close() })
	return func() []string {
		must(t, b.Bus.Sync(t.Context()))
		return slices.Sorted(maps.Keys(b.Bus.Notes().Under(string(board.Duties))))
	}
}

// scripted is a duty whose tries each follow a script: c commits, . takes a second, and ! fails. After the last it idles.
func scripted(name string, tries ...string) board.Duty {
	return board.Duty{Name: name, Run: func(ctx context.Context, b *board.Board) error {
		w, err := b.Bus.Claim(ctx, name)
		if err != nil {
			return err
		}
		defer w.Close()
		script := tries[0]
		tries = tries[min(1, len(tries)-1):]
		for _, step := range script {
			switch step {
			case 'c':
				err = w.Commit(ctx, &bus.Batch{})
			case '.':
				if !rest(ctx, time.Second) {
					err = ctx.Err()
				}
			default:
				err = errors.New("timed out")
			}
			if err != nil {
				return err
			}
		}
		<-ctx.Done()
		return ctx.Err()
	}}
}

func TestTroubleLastsUntilADutyGetsSomewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		troubles := leading(t, []string{"idle"},
			scripted("unreachable", "........!"), scripted("stuck", "c........!"), scripted("hung", "!", ""),
			scripted("reached", "!", "c"), scripted("unstuck", "c!", "c......c"), scripted("idle", "c"))
		time.Sleep(9 * time.Second)
		for range 20 {
			if got := troubles(); !slices.Equal(got, []string{"hung", "stuck", "unreachable"}) {
				t.Fatalf("in trouble are %v", got)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestARemovedDutysTroubleGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := []string{"alerts/ops", "input/gone", "rounds", "warehouse/dw", "warehouse/dw2"}
		with, without := leading(t, all, scripted("alerts", ""), scripted("warehouse/dw", "")), leading(t, all)
		time.Sleep(time.Second)
		if !slices.Equal(with(), []string{"alerts/ops", "rounds", "warehouse/dw"}) || !slices.Equal(without(), []string{"rounds"}) {
			t.Errorf("with alerts and a warehouse %v are left, and without them %v", with(), without())
		}
	})
}
