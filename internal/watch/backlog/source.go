package backlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/job"
)

// Subject is that of the finding of a damaged record.
const Subject = "rounds"

const (
	damageBytes = 512
	// mostStops bounds the positions that are remembered during a stall.
	mostStops = 256
)

// Source is the tables that are read from one bus.
type Source struct {
	Name string
	Bus  bus.Bus
	// Tables are by stream.
	Tables map[string]string
	Share  *bus.Share
	// Since is where to start in a stream that the share has no position in. If that has expired, it is the oldest that is kept.
	Since int64
}

type source struct {
	name     string
	feed     *feed.Feed
	tables   map[string]*table // by stream
	position bus.Position
	stops    []stop
	origins  origins
}

// stop is the position after a delivery. It may be stored once all before it has been taken.
type stop struct {
	position bus.Position
	// newest is the latest time of a change since the last stop, and loaded that of a Read or a Truncate.
	newest, loaded int64
}

// table is written only by its source's reader, and safe under the lock.
type table struct {
	name         string
	taken        Mark
	safe, newest int64
	// Reads and Truncates that no safe point has passed lie from loadFrom to loadTo, which is 0 if there are none.
	loadFrom, loadTo int64
	divided          bool // other processes have some of its changes
}

func (b *Backlog) open(ctx context.Context, from Source) error {
	start := bus.Start{Streams: slices.Collect(maps.Keys(from.Tables)), Share: from.Share, Since: from.Since, Salvage: true}
	f, err := feed.Open(ctx, from.Bus, start)
	if errors.Is(err, bus.ErrExpired) {
		start.Since = bus.Oldest
		f, err = feed.Open(ctx, from.Bus, start)
	}
	if err != nil {
		return err
	}
	s := &source{name: from.Name, feed: f, tables: map[string]*table{}, position: f.Position()}
	for stream, name := range from.Tables {
		t := &table{name: name, taken: b.options.Taken[name], divided: len(from.Share.Positions) < from.Share.Slots}
		s.tables[stream], b.tables[name] = t, t
	}
	b.sources = append(b.sources, s)
	return nil
}

func (b *Backlog) read(ctx context.Context, s *source) error {
	for {
		crowded, err := b.awaitRoom(s)
		if err != nil {
			return err
		}
		s.feed.Abreast(crowded)
		d, err := s.feed.Reader.Next(ctx)
		if err != nil {
			return err
		}
		a, err := s.decode(ctx, d.Records)
		if err != nil {
			return err
		}
		b.add(s, a, d.Safe)
		b.options.Wake()
	}
}

// awaitRoom returns when a source may be read. If memory is full and rounds can free none, it makes room for the one that they wait for.
func (b *Backlog) awaitRoom(s *source) (crowded bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.err == nil && b.held >= b.options.Memory {
		safe := b.safe()
		if s.safe() == safe && len(b.ready)+len(b.damaged) == 0 && b.runs.first().time > safe {
			return true, b.spillAll()
		}
		b.room.Wait()
	}
	return b.held >= b.options.Memory/2 || b.spill.count > 0, b.err
}

func (s *source) safe() int64 {
	safe := int64(math.MaxInt64)
	for _, t := range s.tables {
		safe = min(safe, t.safe)
	}
	return safe
}

// arrival is a delivery that has been decoded.
type arrival struct {
	run
	stop
	damaged []job.Finding
}

func (s *source) decode(ctx context.Context, records []bus.Record) (*arrival, error) {
	a := &arrival{run: run{entries: make([]entry, 0, len(records))}, stop: stop{position: s.feed.Position()}}
	c := new(change.Change)
	var t *table
	for i := range records {
		r := &records[i]
		if i == 0 || r.Stream != records[i-1].Stream {
			t = s.tables[r.Stream]
		}
		damage, err := s.feed.Load(ctx, c, r.Value)
		if err != nil {
			return nil, err
		}
		a.bytes += waitingBytes + int64(len(r.Value))
		if damage == nil {
			damage = t.check(c)
		}
		if damage != nil {
			a.damaged = append(a.damaged, t.finding(r, damage))
			continue
		}
		t.newest, a.newest = max(t.newest, c.Time), max(a.newest, c.Time)
		if c.Op == change.Read || c.Op == change.Truncate {
			if t.loadTo == 0 || c.Time < t.loadFrom {
				t.loadFrom = c.Time
			}
			t.loadTo, a.loaded = max(t.loadTo, c.Time), max(a.loaded, c.Time)
		}
		if e := s.origins.entryOf(c, r.Value); !t.taken.covers(e.mark()) {
			a.entries = append(a.entries, e)
		}
	}
	slices.SortFunc(a.entries, func(a, b entry) int { return compare(&a, &b) })
	return a, nil
}

func (t *table) check(c *change.Change) error {
	switch {
	case c.Schema.Table != t.name:
		return fmt.Errorf("it is a change to another table, %s", c.Schema.Table)
	case c.Time <= t.safe || c.Seq < 0:
		return errors.New("it is timed behind a safe point that came before it")
	}
	return nil
}

func (t *table) finding(r *bus.Record, damage error) job.Finding {
	return job.Finding{
		Kind: job.Quarantined, Subject: Subject, Key: fmt.Sprintf("%s/%d/%d", t.name, r.Partition, r.Offset), Reason: "unreadable",
		Detail: fmt.Sprintf("table %s, partition %d, offset %d: %v; let only Tieout write there, and discard this once you know that no change is missing", t.name, r.Partition, r.Offset, damage),
	}
}

func (b *Backlog) add(s *source, a *arrival, safe map[string]int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.push(&a.run)
	b.damaged, b.held = append(b.damaged, a.damaged...), b.held+int64(len(a.damaged))*damageBytes
	s.remember(a.stop)
	for stream, safe := range safe {
		if gap, has := s.tables[stream].raise(safe); has {
			b.gaps = append(b.gaps, gap)
		}
	}
	b.room.Broadcast()
}

// raise takes a later safe point. A snapshot holds those back, so only a table's own points are known to lie outside one.
func (t *table) raise(safe int64) (gap Gap, has bool) {
	gap, has = Gap{t.safe, safe}, t.loadTo != 0 && t.loadFrom <= safe
	if !t.divided {
		gap.To = min(safe, t.newest) // from then on it stood as at the point
	}
	if t.safe = max(t.safe, safe); t.loadTo <= safe {
		t.loadTo = 0
	}
	return gap, has
}

func (s *source) remember(next stop) {
	if s.stops = append(s.stops, next); len(s.stops) < mostStops {
		return
	}
	for i := range mostStops / 2 {
		a, b := s.stops[2*i], s.stops[2*i+1]
		s.stops[i] = stop{b.position, max(a.newest, b.newest), max(a.loaded, b.loaded)}
	}
	s.stops = s.stops[:mostStops/2]
}

// pass returns the position once a cut has been taken. It stays before a snapshot's rows until
// a whole round has passed them, so that their gap is found again after a restart.
func (s *source) pass(cut Cut) bus.Position {
	for len(s.stops) > 0 && s.stops[0].newest < max(cut.Time, 1) && s.stops[0].loaded <= cut.Through {
		s.position, s.stops = s.stops[0].position, s.stops[1:]
	}
	return s.position
}
