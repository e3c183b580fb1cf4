package capture

import (
	"cmp"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// shardState is a shard, with what follows from its stored state.
type shardState struct {
	*state.Shard
	table  *spec.Table // nil if the file has none of that name
	origin string
	schema *change.Schema // the last in which its rows were published

	shape    *shard.Shape // of the log's last row or chunk
	rules    *shard.Rules
	included *shard.Shape // as the catalogue last gave it

	routes     *state.Routes // from which the next three come
	partitions uint64
	by         []int
	roams      bool // a key does not settle its partition

	txn    uint64 // the last to write to it
	seen   int64  // that transaction's rows
	serial int    // rises when a chunk that is being read is of no more use
}

func (s *shardState) due() bool { return shard.Due(s.Shard) }

// origins returns all those under which consumers may know the shard's rows.
func (s *shardState) origins() []string { return append([]string{s.origin}, s.Inherited...) }

func (s *shardState) inherit(origins ...string) {
	for _, origin := range origins {
		if !slices.Contains(s.origins(), origin) {
			s.Inherited = append(s.Inherited, origin)
		}
	}
}

func (r *runner) allShards(yield func(*shardState) bool) {
	for _, stored := range r.holding.Shards {
		if !yield(r.find(stored.Table, stored.Name)) {
			return
		}
	}
}

func (r *runner) find(table string, name source.Name) *shardState {
	for _, s := range r.shards[name] {
		if s.Table == table {
			return s
		}
	}
	return nil
}

func (r *runner) resumeShards() (err error) {
	for _, stored := range r.holding.Shards {
		s := r.track(stored)
		if s.schema, err = r.View.Schema(cmp.Or(s.Schema, s.Arrived)); err != nil {
			return err
		}
	}
	return nil
}

// track follows the file, which may have dropped a shard or taken one back.
func (r *runner) track(stored *state.Shard) *shardState {
	s := &shardState{Shard: stored, table: r.Capture.Table(stored.Table), origin: state.Place{Source: r.spec.Name, Name: stored.Name}.String()}
	put(&r.shards, s.Name, append(r.shards[s.Name], s))
	if left := s.table == nil || !s.table.Matches(r.spec.Name, s.Name.Space, s.Name.Table); left != s.Left {
		s.Left, r.out.holding = left, true
		r.reload(s, state.Snapshot{Hold: true, Clear: true})
	}
	return s
}

// obtain is called with the lock, and returns a shard that may be new.
func (r *runner) obtain(table string, name source.Name) *shardState {
	if s := r.find(table, name); s != nil {
		return s
	}
	stored := &state.Shard{Table: table, Name: name, Absent: r.spec.Format == ""}
	r.holding.Shards, r.out.holding = append(r.holding.Shards, stored), true
	s := r.track(stored)
	r.reload(s, state.Snapshot{Hold: true})
	return s
}

// shardsOf returns a physical table's part in each logical table that it feeds.
func (s *session) shardsOf(name source.Name) []*shardState {
	if !s.matched[name] {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, t := range s.tables {
			if t.Matches(s.spec.Name, name.Space, name.Table) {
				s.obtain(t.Name, name)
			}
		}
		put(&s.matched, name, true)
	}
	return s.shards[name]
}

// reload is called with the lock, and starts a shard's snapshot again. A topic has none to give.
func (r *runner) reload(s *shardState, next state.Snapshot) {
	if r.spec.Format != "" {
		return
	}
	if was := s.Snapshot; was != nil {
		next.Hold, next.Clear = next.Hold || was.Hold, next.Clear || was.Clear
	}
	s.Snapshot, r.out.holding = &next, true
	s.serial++
}

const (
	// listEvery is the most heartbeats between two readings of the catalogue.
	listEvery = 10
	// listRest leaves most of the time to the log, where a catalogue that is read at each heartbeat is slow.
	listRest = 3
)

// list reads the catalogue, which may be ahead of the log. So it only asks for snapshots, which find their own place there.
func (s *session) list() error {
	began := time.Now()
	tables, err := s.db.Tables(s.ctx)
	if err != nil {
		return err
	}
	rest := listEvery * s.Capture.Heartbeat
	if !s.db.Announces() {
		rest = min(rest, listRest*time.Since(began))
	}
	found := map[*shardState]*shard.Shape{}
	var fresh []*source.Table
	for _, t := range tables {
		isNew := false
		for _, to := range s.shardsOf(t.Name) {
			switch was := to.included; {
			case to.Left || to.Retired:
			case was != nil && sameTable(was.Physical, t):
				found[to] = was
			default:
				if found[to], err = shard.ShapeOf(to.table, to.origin, t, t.Key); err != nil {
					return err
				}
				isNew = true
			}
		}
		if isNew {
			fresh = append(fresh, t)
		}
	}
	if len(fresh) > 0 {
		if err := s.db.Include(s.ctx, fresh); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for to := range s.allShards {
		if !to.Left && !to.Retired {
			s.observe(to, found[to])
		}
	}
	if !s.listed {
		s.listed, s.out.holding = true, true
	}
	s.nextListing, s.unlisted = time.Now().Add(rest), false
	return nil
}

func sameTable(a, b *source.Table) bool {
	return a.ID == b.ID && a.Warning == b.Warning && slices.Equal(a.Key, b.Key) && slices.Equal(a.Columns, b.Columns)
}

// observe is called with the lock, and takes in what the catalogue shows of a shard, or that it shows nothing.
func (s *session) observe(to *shardState, now *shard.Shape) {
	if now == nil {
		if !to.Absent {
			if to.schema != nil && !to.Emptied {
				s.Log.Warn("a shard has gone, and consumers keep its rows", "shard", to.origin, "mend", shard.RetireMend(to.origin))
			}
			to.Absent, to.Dropped, s.out.holding = true, true, true
			to.serial++
		}
		to.included = nil
		return
	}
	if now != to.included {
		t := now.Physical
		if to.Dropped || t.ID != to.ID && !to.Absent {
			s.reload(to, state.Snapshot{Hold: true, Clear: true})
		} else if to.Snapshot != nil && !slices.Equal(t.Key, to.Key) {
			s.reload(to, *to.Snapshot)
			to.Snapshot.After = nil
		}
		if t.Warning != "" && t.Warning != to.Warning {
			s.Log.Warn(t.Warning, "shard", to.origin)
		}
		to.included, to.Absent, to.Dropped, to.ID, to.Key, to.Warning = now, false, false, t.ID, t.Key, t.Warning
		s.want(to, now.Schema)
	}
	if to.Snapshot == nil && to.Wants != to.Schema {
		s.reload(to, state.Snapshot{Probe: true})
	}
}

// want is called with the lock, and lets other sources see the shape that a shard has or will have.
func (r *runner) want(s *shardState, schema *change.Schema) {
	s.Wants = schema.ID()
	r.declare(schema)
}

func (r *runner) declare(schema *change.Schema) {
	r.out.holding = true
	if r.View.Notes.Get(schema.ID().Note()) == nil {
		put(&r.out.batch.Notes, schema.ID().Note(), schema.Stored())
	}
}

// reshape follows a shard to the shape that it has at this place in the log.
func (s *session) reshape(to *shardState, t *source.Table) error {
	if len(t.Key) == 0 && len(to.Key) == 0 && s.db != nil {
		if err := s.list(); err != nil {
			return err
		}
	}
	primary := t.Key
	if len(primary) == 0 {
		primary = to.Key
	}
	shape, err := shard.ShapeOf(to.table, to.origin, t, primary)
	if err != nil {
		return err
	}
	namespace := to.table.NamespaceOf(s.spec.Name, to.Name.Space, to.Name.Table)
	rules, err := shard.RulesOf(to.Shard, to.origin, namespace, t.Columns)
	if err != nil {
		return err
	}
	if err := s.keepNamespace(to, namespace); err != nil {
		return err
	}
	if shape.Schema.ID() != to.Schema && !shard.Silent(to.Shard) {
		if err := s.agree(to, shape.Schema); err != nil {
			return err
		}
		s.change(func() { s.adopt(to, shape.Schema) })
	}
	to.shape, to.rules, to.routes = shape, rules, nil
	return nil
}

func (s *session) adopt(to *shardState, schema *change.Schema) {
	if to.Schema != 0 {
		s.Log.Info("a shard's columns have changed", "shard", to.origin)
		to.serial++
	}
	if to.schema != nil && shard.Gains(schema, to.schema) {
		s.reload(to, state.Snapshot{})
	}
	if !schema.Merged {
		to.inherit("") // should it get a fellow later
	}
	to.Schema, to.Arrived, to.schema = schema.ID(), 0, schema
	s.declare(schema)
}
