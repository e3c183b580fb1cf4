package wide

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/wide/cache"
)

const (
	// A round waits for the keys that it needs, but hardly for those that it only asks for again.
	queryPatience   = 30 * time.Second
	refreshPatience = 2 * time.Second
	refreshKeys     = 2_000
)

// question is a key of a query. While a row uses it, its answer is stored, so all such rows of a partition agree.
type question struct {
	key            string
	values, answer change.Row
}

func readQuestion(key string, stored change.Row) question {
	values, answer := stored.Next()
	return question{key, change.Row(values), answer}
}

func (q *question) store(s *state) {
	s.Set(s.key(summaries, q.key), append(change.Append(nil, q.values), q.answer...))
}

// period numbers the stretches of the watch's time, each as long as the TTL. No cached answer outlives its own.
func (t *task) period(turn *job.Turn) int64 { return turn.Through / t.ttl.Microseconds() }

// answer asks the cache, and then the database.
func (t *task) answer(ctx context.Context, turn *job.Turn, j *join, questions []question) error {
	entries, values := make([]*cache.Entry, len(questions)), map[string]change.Row{}
	for i, q := range questions {
		entries[i] = &cache.Entry{Key: q.key, Version: t.versions[j.number].of[bucketOf(q.key)] + uint64(t.period(turn))}
		values[q.key] = q.values
	}
	err := t.cache.Get(ctx, entries, func(missing []*cache.Entry) error { return t.ask(ctx, j, missing, values) })
	for i, e := range entries {
		questions[i].answer = e.Value
	}
	return err
}

func (t *task) ask(ctx context.Context, j *join, missing []*cache.Entry, values map[string]change.Row) error {
	var search database.Search
	answered := change.Schema{}
	for _, c := range j.read {
		search.Columns, answered.Columns = append(search.Columns, c.Name), append(answered.Columns, change.Column{Name: c.Name})
	}
	for _, part := range j.ownKey {
		search.By = append(search.By, part.column.Name)
	}
	var asked []*cache.Entry
	for _, e := range missing {
		e.Value = []byte{}
		if key, ok := parameters(j, values[e.Key]); ok {
			search.Keys, asked = append(search.Keys, key), append(asked, e)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	var images []image
	found := map[string]*group{}
	digest := func() {
		for _, s := range t.cutters[j.number].cut(images) {
			if g := found[s.key]; g != nil {
				g.members++
			} else if s.key != "" {
				found[s.key] = loadGroup(j, s.key, nil)
				found[s.key].replace(nil, "", nil, s.gift) // a first member is in no index
			}
		}
		images = images[:0]
	}
	refused, err := t.finders[j.number].Find(ctx, search, func(cells [][]byte) {
		var row change.Row
		for _, cell := range cells {
			row = change.AppendCell(row, cell)
		}
		if images = append(images, image{schema: &answered, row: row}); len(images) == batchRows {
			digest()
		}
	})
	if err != nil {
		return fmt.Errorf("the lookup %s: %w", j.name, err)
	}
	digest()
	for i, e := range asked {
		if why, ok := refused[i]; ok {
			e.Value = change.AppendCell(nil, (&problem{Reason: "unreadable", Detail: fmt.Sprintf("the database of %s refuses the key: %s", j.name, why)}).cell())
		} else if g := found[e.Key]; g != nil {
			e.Value = g.summary()
		}
	}
	return nil
}

// parameters reports false for a key that no value of the query's columns can equal.
func parameters(j *join, values change.Row) (key []any, ok bool) {
	for i, cell := range values.Cells(nil) {
		c := j.ownKey[i].column
		cell, err := respell(cell, c)
		if err != nil || cell == nil {
			return nil, false
		}
		switch whole, err := strconv.ParseInt(string(cell), 10, 64); {
		case c.Kind == change.Integer && err == nil:
			key = append(key, whole)
		case c.Kind == change.Boolean:
			key = append(key, string(cell) == "true")
		case c.Kind == change.Bytes:
			key = append(key, []byte(cell))
		default:
			key = append(key, string(cell))
		}
	}
	return key, true
}

// invalidate forgets the answers that a captured change may have made wrong.
func (t *task) invalidate(a *arrival) {
	v, hash := t.versions[a.join.number], xxh3.Hash(fmt.Append(nil, a.origin, a.time, a.seq, a.key))
	if a.kind == truncated {
		for bucket := range uint16(buckets) {
			v.add(bucket, hash)
		}
		prefix := t.state.key(summaries, a.join.prefix())
		t.state.DeleteRange(prefix, job.After(prefix))
		t.walks.add(allRoots, a.time)
		return
	}
	if v.add(bucketOf(a.key), hash); t.state.get(summaries, a.key) != nil {
		t.state.Delete(t.state.key(summaries, a.key))
		t.walks.add(string(users)+a.key, a.time)
	}
}

// refresh asks again, once a period and a lot at a time, for the answers that rows use, and drops the others.
// If the database is away, the rows keep what they have.
func (t *task) refresh(ctx context.Context, turn *job.Turn) {
	if period := t.period(turn); t.notes.Refreshing == nil && period != t.notes.Period && t.hasQueries {
		t.notes.Period, t.notes.Refreshing = period, &cursor{}
	}
	if time.Now().Before(t.refreshAfter) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, refreshPatience)
	defer cancel()
	for at := t.notes.Refreshing; at != nil; *at = (cursor{Join: at.Join + 1}) {
		if int(at.Join) == len(t.joins) {
			t.notes.Refreshing = nil
			return
		}
		j := t.joins[at.Join]
		if j.query == nil {
			continue
		}
		next, more, err := t.refreshLot(ctx, turn, j, string(at.From))
		if err != nil {
			t.refreshAfter = time.Now().Add(min(t.ttl, 10*refreshPatience))
			t.partition.Log.Warn("a lookup cannot be refreshed, so its rows keep their values", "job", t.Name(), "cause", err)
			return
		}
		if more {
			at.From = []byte(next)
			return
		}
	}
}

func (t *task) refreshLot(ctx context.Context, turn *job.Turn, j *join, from string) (next string, more bool, err error) {
	var questions []question
	var before []change.Row
	seen := 0
	next, more = t.state.walk(string(summaries)+j.prefix(), from, func(rest string, value []byte) bool {
		if seen++; seen > min(t.lot, refreshKeys) {
			return false
		}
		q := readQuestion(j.prefix()+rest, bytes.Clone(value))
		if _, used := t.state.walk(string(users)+q.key, "", func(string, []byte) bool { return false }); used {
			questions, before = append(questions, q), append(before, q.answer)
		} else {
			t.state.Delete(t.state.key(summaries, q.key))
		}
		return true
	})
	if err := t.answer(ctx, turn, j, questions); err != nil {
		return "", false, err
	}
	for i, q := range questions {
		if !bytes.Equal(q.answer, before[i]) {
			q.store(t.state)
			t.walks.add(string(users)+q.key, turn.Through)
		}
	}
	return next, more, nil
}
