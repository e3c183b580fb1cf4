package wide_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// meter is a job in one partition, and notes the most that any round of it has done.
type meter struct {
	job.Job
	job.State
	task job.Task

	reads, mostReads, mostEmitted int
	// passed says that a round asked for another, and let the gate pass the change that caused that.
	passed bool
}

func (m *meter) Open(ctx context.Context, p job.Partition) (_ job.Task, err error) {
	m.State, p.State = p.State, m
	m.task, err = m.Job.Open(ctx, p)
	return m, err
}

func (m *meter) Get(key []byte) []byte {
	m.reads++
	return m.State.Get(key)
}

func (m *meter) Scan(low, high []byte, visit func(key, value []byte) bool) {
	m.State.Scan(low, high, func(key, value []byte) bool { m.reads++; return visit(key, value) })
}

func (m *meter) Step(ctx context.Context, t *job.Turn) error {
	if t.Step == 0 {
		m.reads = 0
	}
	err := m.task.Step(ctx, t)
	m.mostReads, m.mostEmitted = max(m.mostReads, m.reads), max(m.mostEmitted, len(t.Emitted))
	m.passed = m.passed || t.Again && t.Checked >= t.Through
	return err
}

func (m *meter) Close() { m.task.Close() }

func (r *rig) measure() *meter {
	m := &meter{Job: r.Jobs[0].Job}
	r.Jobs[0].Job = m
	r.Restart()
	return m
}

func TestManyChildrenAreNotRescanned(t *testing.T) {
	r := newRig(t, jobtest.Options{}, riders, policy, rider, agent)
	r.put(policy, "1", "P", null, "new", null)
	for i := 1; i <= 3000; i++ {
		r.put(rider, strconv.Itoa(i), "1", fmt.Sprint(i, ".00"), null)
	}
	r.want("1|4501500.00|3000.00|-")
	m := r.measure()
	r.remove(rider, "3000", "1", "3000.00", null)
	r.put(rider, "2999", "1", "1.00", null)
	if r.want("1|4495502.00|2998.00|-"); m.mostReads > 20 {
		t.Errorf("two changes read %d keys", m.mostReads)
	}
}

func TestLongTasksTakeBoundedRounds(t *testing.T) {
	const rows, lot = 1000, 64
	r := newRig(t, jobtest.Options{Memory: lot * 4 << 10}, riders, policy, rider, agent)
	for i := range rows {
		r.put(policy, strconv.Itoa(i), "P", "1", "new", null)
	}
	r.commit()
	for _, task := range []func(){
		func() { r.put(agent, "1", "Ann", null) },
		func() { r.put(agent, "1", "Anne", null) },
		func() { r.remove(agent, "1", "Anne", null) },
		nil,
		func() { r.truncate(policy) },
	} {
		m, before := r.measure(), len(r.Emitted["w"])
		if task == nil {
			r.Order(job.Order{Job: "wide/w", Act: job.Restate})
		} else {
			task()
			r.commit()
		}
		if emitted := len(r.Emitted["w"]) - before; emitted != rows || m.mostEmitted > 2*lot || m.mostReads > 10*lot || m.passed && task != nil {
			t.Errorf("%d changes, up to %d in a round that read up to %d keys; the gate passed: %v", emitted, m.mostEmitted, m.mostReads, m.passed)
		}
	}
	r.want()
}

// BenchmarkChanges has a fifth of its changes to roots, and the rest to their children.
func BenchmarkChanges(b *testing.B) {
	r := newRig(b, jobtest.Options{OnDisk: true}, riders, policy, rider, agent)
	for i := range 1000 {
		r.put(agent, strconv.Itoa(i), "Agent "+strconv.Itoa(i), null)
	}
	for i := 0; b.Loop(); i++ {
		if id := strconv.Itoa(i / 5); i%5 == 0 {
			r.put(policy, id, "P"+id, strconv.Itoa(i%997), "new", "10.00")
		} else {
			r.put(rider, strconv.Itoa(i), strconv.Itoa(max(i/5-i*7919%3000, 0)), fmt.Sprint(i%89, ".50"), "2026-01-02")
		}
		if i%5000 == 4999 {
			r.commit()
			clear(r.Emitted)
		}
	}
}

// BenchmarkDictionaryEntry changes one that 100,000 rows use.
func BenchmarkDictionaryEntry(b *testing.B) {
	r := newRig(b, jobtest.Options{OnDisk: true}, riders, policy, rider, agent)
	for i := range 100_000 {
		r.put(policy, strconv.Itoa(i), "P", "1", "new", "10.00")
	}
	r.commit()
	for i := 0; b.Loop(); i++ {
		clear(r.Emitted)
		r.put(agent, "1", "Agent "+strconv.Itoa(i), null)
		r.commit()
	}
}
