package wide

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/wide/cache"
	"github.com/tieout/tieout/internal/wire"
)

// buckets share a join's keys among them. A change invalidates the cached entries of one.
const buckets = 1024

// versionTable tells, without reading the store, whether a cached summary is the one that the store has.
//
// A bucket's version is the sum of its summaries' hashes. It depends on nothing but them, so it means the same
// in every partition and process, and after a round is abandoned or the state is made anew. A query's is
// the sum of the hashes of the changes that have been captured.
type versionTable struct {
	prefix  string
	of      [buckets]uint64
	changed map[uint16]bool
}

func loadVersions(s *state, j *join) *versionTable {
	v := &versionTable{prefix: j.prefix(), changed: map[uint16]bool{}}
	s.walk(string(versions)+v.prefix, "", func(bucket string, value []byte) bool {
		v.of[binary.BigEndian.Uint16(wire.Bytes(bucket))] = binary.BigEndian.Uint64(value)
		return true
	})
	return v
}

func bucketOf(key string) uint16 { return uint16(xxh3.HashString(key) % buckets) }

func (v *versionTable) add(bucket uint16, hash uint64) {
	v.of[bucket] += hash
	v.changed[bucket] = true
}

func (v *versionTable) store(s *state) {
	for bucket := range v.changed {
		if key := binary.BigEndian.AppendUint16(s.key(versions, v.prefix), bucket); v.of[bucket] == 0 {
			s.Delete(key)
		} else {
			s.Set(key, binary.BigEndian.AppendUint64(nil, v.of[bucket]))
		}
	}
	clear(v.changed)
}

func hashOf(key string, summary []byte) uint64 {
	if len(summary) == 0 {
		return 0
	}
	return xxh3.HashSeed(summary, xxh3.HashString(key))
}

// copySummaries stores those that have changed, and has their users composed again.
func (t *task) copySummaries(turn *job.Turn) {
	for message := range turn.Inbox() {
		r := wire.Reader(column.String(message[1:]))
		time, key, summary := r.Int(), r.Text(), wire.Bytes(r.Text())
		t.versions[key[0]].add(bucketOf(key), hashOf(key, summary)-hashOf(key, t.state.get(summaries, key)))
		if len(summary) == 0 {
			t.state.Delete(t.state.key(summaries, key))
		} else {
			t.state.Set(t.state.key(summaries, key), summary)
		}
		t.walks.add(string(users)+key, time)
	}
}

// lookUp returns the summaries of some keys, whose parts are by row.
func (t *task) lookUp(ctx context.Context, turn *job.Turn, j *join, keys []string, parts [][]change.Cell) (map[string]change.Row, error) {
	found := map[string]change.Row{}
	var wanted []*cache.Entry
	var questions []question
	for row, key := range keys {
		if _, seen := found[key]; seen || key == "" {
			continue
		}
		if found[key] = nil; j.query == nil {
			wanted = append(wanted, &cache.Entry{Key: key, Version: t.versions[j.number].of[bucketOf(key)]})
		} else if stored := t.state.get(summaries, key); stored != nil {
			found[key] = readQuestion(key, stored).answer
		} else {
			q := question{key: key}
			for _, part := range parts {
				q.values = change.AppendCell(q.values, part[row])
			}
			questions = append(questions, q)
		}
	}
	if j.query != nil {
		err := t.answer(ctx, turn, j, questions)
		for i := 0; err == nil && i < len(questions); i++ {
			found[questions[i].key] = questions[i].answer
			questions[i].store(t.state)
		}
		return found, err
	}
	err := t.cache.Get(ctx, wanted, func(missing []*cache.Entry) error {
		for _, e := range missing {
			e.Value = t.state.get(summaries, e.Key) // nil, and so not shared, if the store has failed
		}
		return nil
	})
	for _, e := range wanted {
		found[e.Key] = e.Value
	}
	return found, err
}
