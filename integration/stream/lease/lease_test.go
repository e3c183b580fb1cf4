//go:build integration

package lease_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/lease"
	"github.com/tieout/tieout/internal/stream/spec"
)

var server *servers.Server

func TestMain(m *testing.M) {
	var err error
	if server, err = servers.Start(servers.PostgresWith()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer server.Stop()
	m.Run()
}

// fleet is some processes of one capture. It fails the test if a unit ever runs in two.
type fleet struct {
	*testing.T
	capture *spec.Capture
	mu      sync.Mutex
	running map[string]*process
	starts  int
}

type process struct {
	stop   func()
	cutOff atomic.Bool // it can make no new connection
	fence  chan string
}

func newFleet(t *testing.T, term time.Duration) *fleet {
	leases := &spec.Leases{Address: spec.Address{URL: servers.PostgresURL(server, "postgres")}, Term: term}
	return &fleet{T: t, capture: &spec.Capture{Name: t.Name(), Leases: leases}, running: map[string]*process{}}
}

func (f *fleet) start(name string, units []string) *process {
	p, c := &process{fence: make(chan string)}, *f.capture
	c.Leases = &spec.Leases{Address: spec.Address{URL: c.Leases.URL + "&application_name=" + name}, Term: c.Leases.Term}
	r := &connect.Resolver{Allow: func(connect.Access) error {
		if p.cutOff.Load() {
			return errors.New("the network is down")
		}
		return nil
	}}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- lease.Share(ctx, r, &c, units, slog.New(slog.DiscardHandler), func(ctx context.Context, unit string) {
			f.mu.Lock()
			if _, listed := slices.BinarySearch(units, unit); f.running[unit] != nil || !listed {
				f.Errorf("%s runs %s, which is running already or which it does not list", name, unit)
			}
			f.running[unit], f.starts = p, f.starts+1
			f.mu.Unlock()
			select {
			case <-ctx.Done():
			case p.fence <- unit:
			}
			f.mu.Lock()
			defer f.mu.Unlock()
			delete(f.running, unit)
		})
	}()
	p.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil || f.loads()[p] > 0 {
			f.Errorf("%s returned %v with %d units running", name, err, f.loads()[p])
		}
	})
	f.Cleanup(p.stop)
	return p
}

func (f *fleet) loads() map[*process]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	loads := map[*process]int{}
	for _, p := range f.running {
		loads[p]++
	}
	return loads
}

func (f *fleet) started() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.starts
}

func (f *fleet) await(want map[*process]int) {
	f.Helper()
	for deadline := time.Now().Add(45 * time.Second); !maps.Equal(f.loads(), want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("the loads are %v, not %v", slices.Collect(maps.Values(f.loads())), slices.Collect(maps.Values(want)))
		}
	}
}

func numbered(from, to int) (units []string) {
	for i := from; i < to; i++ {
		units = append(units, fmt.Sprintf("source/%05d", i))
	}
	return units
}

// The term is longer than the test waits, so nothing here is done by expiry.
func TestProcessesShareManyUnitsAsTheyComeAndGo(t *testing.T) {
	f, units := newFleet(t, time.Minute), numbered(0, 30_000)
	a := f.start("a", units)
	f.await(map[*process]int{a: 30_000})
	b := f.start("b", units)
	f.await(map[*process]int{a: 15_000, b: 15_000})
	c := f.start("c", units)
	f.await(map[*process]int{a: 10_000, b: 10_000, c: 10_000})
	if least := 30_000 + 15_000 + 10_000; f.started() > least+least/100 {
		t.Errorf("work started %d times, where %d would do", f.started(), least)
	}
	owners, err := lease.Owners(t.Context(), &connect.Resolver{}, f.capture)
	if err != nil || len(owners) != len(units) || !strings.HasSuffix(owners[units[0]], fmt.Sprint("pid ", os.Getpid())) {
		t.Errorf("there are %d owners, the first is %q: %v", len(owners), owners[units[0]], err)
	}
	a.stop()
	f.await(map[*process]int{b: 15_000, c: 15_000})
}

func TestAUnitGoesOnlyToAProcessThatListsIt(t *testing.T) {
	f := newFleet(t, 3*time.Second)
	old := f.start("old", numbered(0, 10))
	f.await(map[*process]int{old: 10})
	next := f.start("next", numbered(8, 11))
	f.await(map[*process]int{old: 8, next: 3})
	old.stop()
	f.await(map[*process]int{next: 3})
}

func TestASilentProcessStopsAndIsTakenOver(t *testing.T) {
	f, units := newFleet(t, 3*time.Second), numbered(0, 6)
	a, b := f.start("silent", units), f.start("other", units)
	f.await(map[*process]int{a: 3, b: 3})
	db, err := servers.OpenPostgres(server)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	a.cutOff.Store(true)
	if _, err := db.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'silent'`); err != nil {
		t.Fatal(err)
	}
	f.await(map[*process]int{b: 6})
	a.cutOff.Store(false)
	f.await(map[*process]int{a: 3, b: 3})
}

func TestWorkThatReturnsIsRunAgain(t *testing.T) {
	f := newFleet(t, 3*time.Second)
	a := f.start("a", numbered(0, 1))
	<-a.fence
	ended := time.Now()
	<-a.fence
	if rest := time.Since(ended); rest < 500*time.Millisecond {
		t.Errorf("it ran again after only %v", rest)
	}
}

func TestWorkStopsWithoutTheDatabaseAndGoesOnWithIt(t *testing.T) {
	f, units := newFleet(t, 3*time.Second), numbered(0, 4)
	a, b := f.start("a", units), f.start("b", units)
	f.await(map[*process]int{a: 2, b: 2})
	server.Halt()
	f.await(nil)
	if err := server.Resume(); err != nil {
		t.Fatal(err)
	}
	f.await(map[*process]int{a: 2, b: 2})
}

func TestAWrongPasswordIsRefusedAndNotShown(t *testing.T) {
	c := &spec.Capture{Name: "pay", Leases: &spec.Leases{Address: spec.Address{URL: "postgres://clerk:not-this-one@" + server.Addr + "/postgres"}, Term: 10 * time.Second}}
	err := lease.Share(t.Context(), &connect.Resolver{}, c, []string{"u"}, slog.New(slog.DiscardHandler), func(context.Context, string) { t.Error("it ran") })
	if err == nil || !strings.Contains(err.Error(), "password") || strings.Contains(err.Error(), "not-this-one") {
		t.Errorf("got %v", err)
	}
}
