package wide

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/job"
)

// The first byte of a stored key says what it holds. A join key starts with its join's number, and no identity or
// join key starts with another.
const (
	noted       = 'm' // notes
	records     = 'i' // join number, identity: a record
	groups      = 'g' // join key: a group
	entries     = 'e' // join key, tally, place: a value that is not the one picked, or how often a distinct one occurs
	summaries   = 's' // join key: the copy of a group's summary, or a query's answer
	versions    = 'v' // join number, bucket: the version of its summaries
	users       = 'u' // join key, root's identity: nothing
	composed    = 'o' // root's identity: an outcome
	quarantined = 'q' // a finding's key: the key of its record
	dirtyRoots  = 'd' // root's identity: a chore
	walks       = 'w' // a prefix of keys that end in roots' identities: a chore
)

type state struct {
	job.State
	buf []byte
}

// key lasts until the next call.
func (s *state) key(kind byte, parts ...string) []byte {
	s.buf = append(s.buf[:0], kind)
	for _, part := range parts {
		s.buf = append(s.buf, part...)
	}
	return s.buf
}

func (s *state) get(kind byte, parts ...string) []byte { return s.Get(s.key(kind, parts...)) }

// walk visits the keys with a prefix, less that prefix, from one on. It returns the one that visit refused, if any.
func (s *state) walk(prefix, from string, visit func(rest string, value []byte) bool) (next string, more bool) {
	s.Scan([]byte(prefix+from), job.After([]byte(prefix)), func(key, value []byte) bool {
		next = string(key[len(prefix):])
		more = !visit(next, value)
		return !more
	})
	return next, more
}

// A scan pays if it finds leastRun of the wanted keys before it has passed longestGap others in a row.
const (
	leastRun   = 8
	longestGap = 8
)

// getAll returns the values of some keys that share a prefix and ascend, or of the first few if they reach a size.
// Where the keys lie close together, as when most rows are touched, it scans.
func (s *state) getAll(prefix string, keys []string, size int) (values [][]byte) {
	add := func(value []byte) { values, size = append(values, value), size-len(value) }
	for scanFrom := 0; len(values) < len(keys) && size > 0; {
		start, gap := len(values), 0
		if start < scanFrom || len(keys)-start < leastRun {
			add(s.Get(append(append(s.buf[:0], prefix...), keys[start]...)))
			continue
		}
		stopped := false
		s.Scan([]byte(prefix+keys[start]), []byte(prefix+keys[len(keys)-1]+"\x00"), func(key, value []byte) bool {
			found := column.String(key[len(prefix):])
			for ; keys[len(values)] < found; gap = 0 {
				add(nil)
			}
			if gap++; keys[len(values)] == found {
				add(append([]byte{}, value...))
				gap = 0
			}
			stopped = gap > longestGap || size <= 0 || len(values) == len(keys)
			return !stopped
		})
		if !stopped {
			return append(values, make([][]byte, len(keys)-len(values))...)
		}
		if len(values)-start < leastRun {
			scanFrom = len(values) + leastRun*longestGap
		}
	}
	return values
}

// notes are a partition's totals, and the places of its long tasks.
type notes struct {
	Rows, Quarantined int64
	Rules             string // the digest of those that judged the rows
	// Since is the time of the earliest change whose effect is still to be worked out, if Behind.
	Since  int64
	Behind bool
	// Epoch counts truncations.
	Epoch     int64
	Sweeps    []*sweep
	Restating *cursor
	// Period is the one in which the answers of queries were last asked for again.
	Period     int64
	Refreshing *cursor
}

type cursor struct {
	Join byte
	From []byte
}

func (t *task) loadNotes() error {
	if t.storedNotes = t.state.get(noted); t.storedNotes == nil {
		t.notes.Rules = t.rulesDigest
	} else if err := json.Unmarshal(t.storedNotes, &t.notes); err != nil {
		return fmt.Errorf("the state is damaged, so start with --reset %s: %w", t.Name(), err)
	}
	return nil
}

func (t *task) storeNotes() error {
	now, err := json.Marshal(&t.notes)
	if err == nil && !bytes.Equal(now, t.storedNotes) {
		t.state.Set(t.state.key(noted), now)
		t.storedNotes = now
	}
	return err
}
