package index

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// holds checks totals against a consumer's own, which leave out no change.
func (d *desk) holds(answer *Totals, changes []change.Change, buckets int) {
	d.Helper()
	left := len(changes)
	for _, total := range answer.Totals {
		count, sum := total.Count, total.Checksum
		for _, c := range changes {
			if at := timeOf(c.Time); total.Bucket == nil && !at.Before(total.From) && at.Before(total.To) || total.Bucket != nil && *total.Bucket == BucketOf(&c, buckets) {
				count, sum, left = count-1, sum-Checksum(&c), left-1
			}
		}
		if count != 0 || sum != 0 || total.Complete != (!total.To.IsZero() && !total.To.After(answer.Safe.Add(time.Microsecond))) {
			d.Fatalf("%+v is wrong in\n%v", total, answer)
		}
	}
	if left != 0 {
		d.Fatalf("%d changes are not in\n%v", left, answer)
	}
}

func TestDrillingDown(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	all := d.history(100)
	shuffled := slices.Clone(all)
	rand.New(rand.NewPCG(6, 0)).Shuffle(len(all), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	d.publish(shuffled[:50], nil, -1)
	d.capture.Slice = 150 * time.Second // its owner changes the length
	d.publish(shuffled[50:], nil, 5*minute-1)
	for _, step := range []time.Duration{0, time.Microsecond, 25 * time.Second, time.Hour} {
		d.holds(must(d.Slices(ctx, whole, step)), all, 0)
	}
	if got := must(d.Slices(ctx, whole, 0)).Totals; len(got) != 4 || !got[1].Complete || got[2].Complete {
		t.Errorf("%+v", got)
	}

	q, part := Query{Table: "trades", From: timeOf(all[14].Time), To: timeOf(all[46].Time)}, all[14:46]
	d.holds(must(d.Slices(ctx, q, 0)), part, 0)
	d.holds(must(d.Buckets(ctx, q, 3)), part, 3)
	q.Buckets, q.Bucket = 3, BucketOf(&all[0], 3)
	part = slices.DeleteFunc(slices.Clone(part), func(c change.Change) bool { return BucketOf(&c, 3) != q.Bucket })
	d.holds(must(d.Buckets(ctx, q, 300)), part, 300)
	d.holds(must(d.Slices(ctx, q, 0)), part, 0)

	var history, want findings
	note := func(e Entry) error { return history.tell(Finding{Kind: e.Checksum.String(), Entry: &e}) }
	d.must(d.Entries(ctx, Query{Table: "trades", Key: []string{"3", "/w=="}}, note))
	d.must(d.Entries(ctx, Query{Table: "trades", Key: []string{"3", "/w=="}, Namespace: "us"}, note))
	for i := 3; i < len(all); i += 7 {
		want = append(want, named(Checksum(&all[i]).String(), all[i])...)
	}
	if !slices.Equal(history, want) {
		t.Errorf("the history is\n%q, and not\n%q", history, want)
	}
	for says, q := range map[string]Query{`did you mean "trades"`: {Table: "trade"}, "no bucket 3": {Table: "trades", Buckets: 3, Bucket: 3}, "earlier time": {Table: "trades", From: d.at(1), To: d.at(0)}} {
		if _, err := d.Slices(ctx, q, 0); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v", q, err)
		}
	}
}

func TestEntriesAreFiledOnceWhoeverOwnsTheIndex(t *testing.T) {
	d := newDesk(t)
	all := d.history(20_000) // several blocks, and several rows of them
	d.capture.Slice = 100 * time.Hour
	d.publish(all[:10], nil, 0)
	old := d.filer
	d.filer = must(d.claim(t.Context()))
	d.publish(all[10:], nil, 1, bus.Record{Stream: Stream("trades"), Time: d.dawn, Value: []byte("junk")})
	if err := d.file(old, d.dawn+1); !errors.Is(err, bus.ErrFenced) {
		t.Errorf("the old owner was not fenced: %v", err)
	}
	d.holds(must(d.Buckets(t.Context(), whole, 1)), all, 1)
	answer := must(d.Slices(t.Context(), whole, 0))
	if d.holds(answer, all, 0); answer.DamagedBlocks != 1 {
		t.Error(answer)
	}
}

func TestSlicesExpireWhole(t *testing.T) {
	d := newDesk(t)
	all := d.history(40)
	d.publish(all[:15], all[:15], minute)
	expect := func(later time.Duration, safe int64, kept []change.Change) {
		t.Helper()
		d.clock = d.clock.Add(later)
		d.publish(nil, nil, safe)
		d.holds(must(d.Slices(t.Context(), whole, 0)), kept, 0)
		d.holds(must(d.Buckets(t.Context(), whole, 1)), kept, 1)
	}
	expect(23*time.Hour+30*time.Minute, minute+1, all[:15]) // old, but not filed so long ago
	d.publish(all[15:], all[15:], 3*minute+5)
	expect(time.Hour, 3*minute+6, all[10:])
	if r := d.verify(whole); r.Indexed != 22 || !strings.Contains(r.String(), "before 2026-11-30T00:01:00.000000Z have expired") {
		t.Error(r)
	}
	expect(48*time.Hour, 3*minute+7, all[30:]) // not complete
	expect(time.Hour, 4*minute, nil)
	var rows int
	if d.must(d.db.QueryRow(`SELECT (SELECT count(*) FROM tieout_index_blocks) + (SELECT count(*) FROM tieout_index_slices)`).Scan(&rows)); rows != 0 {
		t.Errorf("%d rows are left", rows)
	}
}

func TestAnIndexStartsAfreshOnlyIfItIsOlderThanTheRetention(t *testing.T) {
	d := newDesk(t)
	all := d.history(40)
	d.publish(all, all, 3*minute)
	if err := d.filer.startAfresh(t.Context(), bus.ErrExpired); !errors.Is(err, bus.ErrExpired) {
		t.Fatalf("recent entries were given up: %v", err)
	}
	d.clock = d.at(5 * minute / 2).Add(d.capture.Retention)
	d.must(d.filer.startAfresh(t.Context(), bus.ErrExpired))
	d.publish(nil, nil, 4*minute)
	d.holds(must(d.Slices(t.Context(), whole, 0)), all[30:], 0)
	d.verify(whole)
}

func TestWhatCannotBeOpened(t *testing.T) {
	d, r := newDesk(t), &connect.Resolver{}
	must(Open(t.Context(), r, d.capture)).Close()
	must(d.db.Exec(`UPDATE tieout_index SET format = 2`))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := Open(ctx, r, d.capture)
	for _, err := range []error{err, File(ctx, r, d.capture, d.bus)} {
		if err == nil || !strings.Contains(err.Error(), "upgrade Tieout") {
			t.Error(err)
		}
	}
	other := *d.capture
	other.Name = "other"
	for _, other.State = range []string{d.capture.State, t.TempDir()} {
		if _, err := Open(ctx, r, &other); err == nil || !strings.Contains(err.Error(), "no checksum index here yet") {
			t.Error(err)
		}
	}
}

// The Python in the manual gives the same.
func TestTheChecksumIsAsTheManualDefinesIt(t *testing.T) {
	c := (&desk{dawn: 1_795_996_800_000_000}).history(8)[7]
	if sum, bucket := Checksum(&c).String(), BucketOf(&c, 1000); sum != "9ca8b8605ba71a30" || bucket != 848 {
		t.Errorf("%s has the checksum %s, and is in bucket %d", c.AppendJSON(nil), sum, bucket)
	}
}

func TestRecordingAllocatesOnlyItsBlocks(t *testing.T) {
	all, r, records := new(desk).history(1000), Recorder{Slice: 24 * time.Hour}, make([]bus.Record, 0, 1)
	allocations := testing.AllocsPerRun(5, func() {
		for i := range all {
			r.Add(&all[i], nil)
		}
		records = r.Drain(records[:0])
	})
	if len(records) != 1 || allocations > 1 {
		t.Errorf("%v allocations for %d blocks", allocations, len(records))
	}
}

func BenchmarkRecorder(b *testing.B) {
	all, r := new(desk).history(1000), Recorder{Slice: 24 * time.Hour}
	for i := 0; b.Loop(); i++ {
		if r.Add(&all[i%len(all)], nil); i%10_000 == 0 {
			r.Drain(nil)
		}
	}
}

func TestTotalsAreAddedUpAgainIfASliceExpiresMeanwhile(t *testing.T) {
	d := newDesk(t)
	all := d.history(40)
	d.publish(all, all, 4*minute)
	var starts []int64
	answer := must(d.totals(t.Context(), whole, func(s *selection, answer *Totals) error {
		answer.Totals, starts = append(answer.Totals, Total{}), append(starts, s.from)
		return d.filer.keepFrom(t.Context(), "trades", d.dawn+minute)
	}))
	if len(starts) != 2 || starts[1] != d.dawn+minute || len(answer.Totals) != 1 || !answer.KeptFrom.Equal(d.at(minute)) {
		t.Error(starts, answer)
	}
}
