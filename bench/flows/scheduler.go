//go:build integration

package flows

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/internal/flow/schedule"
)

// flow returns a flow's file whose tasks are all of one text.
func (c Chains) flow(name, task string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "flow: %s\ntasks:\n", name)
	for row := range c.Count {
		fmt.Fprintf(&text, "  t%d_0: {%s}\n", row, task)
		for i := 1; i < c.Length; i++ {
			fmt.Fprintf(&text, "  t%d_%d: {%s, needs: t%[1]d_%[4]d}\n", row, i, task, i-1)
		}
	}
	return text.String()
}

// trigger runs a flow in production, and times it by its own record, from its start to its end.
func trigger(ctx context.Context, d *rig.Desk, flow string) (t Timed, err error) {
	out, err := d.Ask(ctx, "flow", "trigger", flow, "--date", date, "--wait", "--json")
	if err != nil {
		return t, err
	}
	var run struct {
		Began, Ended time.Time
		Tasks        []struct{ State schedule.State }
	}
	err = json.Unmarshal(out, &run)
	for _, task := range run.Tasks {
		if task.State == schedule.Succeeded {
			t.Tasks++
		}
	}
	t.Took = run.Ended.Sub(run.Began)
	return t, err
}

// Tieout times a run of the chains, with its books in PostgreSQL. Each task starts a program that does nothing.
func (b *Bench) Tieout(ctx context.Context, c Chains) (t Timed, err error) {
	log.Printf("running %d tasks in Tieout", c.Tasks())
	d, err := b.newDesk(ctx, "chains", true)
	if err != nil {
		return t, err
	}
	allow := fmt.Sprintf("workspace set --commands --slots %d --reserved 0 --env ", Slots)
	if err := errors.Join(d.Write("chains.yaml", c.flow("chains", `command: {run: ["true"]}`)), d.Do(ctx, allow+"development", allow+"production"), d.Release(ctx, "chains", date)); err != nil {
		return t, err
	}
	err = serving(ctx, d, func(*rig.Service) (err error) {
		if t, err = trigger(ctx, d, "chains"); err == nil && t.Tasks != c.Tasks() {
			err = fmt.Errorf("wrong result: %d of %d tasks succeeded", t.Tasks, c.Tasks())
		}
		return err
	})
	return t, err
}

// Gaps returns, in order, the times from answering one task of a chain to hearing from the next.
func (b *Bench) Gaps(ctx context.Context, tasks int) (gaps []time.Duration, err error) {
	log.Printf("timing the gaps in a chain of %d tasks", tasks)
	var mu sync.Mutex
	var last time.Time
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		gaps, last = append(gaps, time.Since(last)), time.Now()
	}))
	defer service.Close()
	d, err := b.newDesk(ctx, "gaps", false, "TIEOUT_CONNECTION_SERVICE="+service.URL)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(d.Write("chain.yaml", Chains{1, tasks}.flow("chain", "http: {connection: service, start: /step}")), d.Release(ctx, "chain", date)); err != nil {
		return nil, err
	}
	err = serving(ctx, d, func(*rig.Service) error {
		_, err := trigger(ctx, d, "chain")
		return err
	})
	if err == nil && len(gaps) != 2*tasks {
		err = fmt.Errorf("wrong result: a trial and a run of %d tasks made %d calls", tasks, len(gaps))
	}
	if err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(gaps[tasks+1:])), nil
}

// CoreWaits returns, in order, the times from typing the trigger of a core flow to hearing from its task, while normal tasks that never end fill the queue.
func (b *Bench) CoreWaits(ctx context.Context, tries int) (waits []time.Duration, err error) {
	const normal = 500
	log.Printf("timing core tasks behind %d normal ones", normal)
	var isHolding atomic.Bool
	var held atomic.Int64
	heard := make(chan time.Time, tries+1)
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/core" {
			heard <- time.Now()
		} else if isHolding.Load() {
			held.Add(1)
			<-r.Context().Done()
		}
	}))
	defer service.Close()
	d, err := b.newDesk(ctx, "priority", false, "TIEOUT_CONNECTION_SERVICE="+service.URL)
	if err != nil {
		return nil, err
	}
	err = d.Write("bulk.yaml", Chains{normal, 1}.flow("bulk", "http: {connection: service, start: /normal}"),
		"urgent.yaml", Chains{1, 1}.flow("urgent", "http: {connection: service, start: /core}, priority: core"))
	if err := errors.Join(err, d.Release(ctx, "bulk", date), d.Release(ctx, "urgent", date)); err != nil {
		return nil, err
	}
	<-heard // the trial
	isHolding.Store(true)
	err = serving(ctx, d, func(s *rig.Service) error {
		err := errors.Join(d.Do(ctx, "flow trigger bulk --date "+date), rig.Await(ctx, "normal tasks", time.Second, func() (bool, error) { return held.Load() > 0, s.Ended() }))
		for i := 0; i < tries && err == nil; i++ {
			began := time.Now()
			if _, err = trigger(ctx, d, "urgent"); err == nil {
				waits = append(waits, (<-heard).Sub(began))
			}
		}
		return err
	})
	slices.Sort(waits)
	return waits, err
}
