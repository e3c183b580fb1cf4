package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

// notesStream is no table's name, since those start with a letter.
const notesStream = "_notes"

// Small segments, and markers that go soon, keep down what a process reads when it starts.
var notesSettings = map[string]string{
	"cleanup.policy": "compact", "max.message.bytes": strconv.Itoa(maxBatch), "min.cleanable.dirty.ratio": "0.1",
	"segment.bytes": strconv.Itoa(maxBatch), "segment.ms": "600000", "delete.retention.ms": "900000",
}

// The keys of the notes topic start with one of these.
const (
	notePrefix       = "note/"
	ownerPrefix      = "owner/"
	partitionsPrefix = "partitions/"
)

// partitionsKey holds the count, so that compaction cannot put a lower one in its place.
func partitionsKey(t topic) string {
	return fmt.Sprintf("%s%s/%d", partitionsPrefix, t.id, t.partitions)
}

// follower reads the notes topic. It sorts committed records from aborted ones for itself, since
// read_committed would let one dead writer's open transaction hide everybody's later notes.
type follower struct {
	topic   topic
	visible bus.Notes

	mu         sync.Mutex
	next       int64
	open       map[int64][]*kgo.Record // by producer id
	offsets    map[string]int64        // of each key's value: the highest wins, as it does in compaction
	removed    map[string]bool         // keys whose offsets are kept only while a transaction that began before them is open
	owners     map[string]string
	partitions map[string]int32 // by topic id
	err        error
	moved      chan struct{}
}

func (k *cluster) Notes() *bus.Notes { return &k.notes.visible }

func (k *cluster) noteRecord(key string, value []byte, writer string) *kgo.Record {
	return &kgo.Record{
		Topic: k.notes.topic.name, Key: []byte(key), Value: value,
		Headers: []kgo.RecordHeader{{Key: kindHeader, Value: []byte(noteKind)}, {Key: writerHeader, Value: []byte(writer)}},
	}
}

func (k *cluster) followNotes(t topic) {
	f := &k.notes
	f.topic, f.moved = topic{t.name, t.id, 1}, make(chan struct{})
	f.open, f.offsets, f.owners, f.partitions = map[int64][]*kgo.Record{}, map[string]int64{}, map[string]string{}, map[string]int32{}
	f.removed = map[string]bool{}
	k.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: {0: kgo.NewOffset().AtStart()}})
	k.running.Go(func() {
		for k.life.Err() == nil {
			f.take(k.client.PollFetches(k.life))
		}
	})
}

func (f *follower) take(fetches kgo.Fetches) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fetches.EachError(func(_ string, _ int32, err error) {
		if _, lost := errors.AsType[*kgo.ErrDataLoss](err); lost || errors.Is(err, kerr.TopicAuthorizationFailed) {
			f.err = cmp.Or(f.err, err)
		}
	})
	fetches.EachTopic(func(t kgo.FetchTopic) {
		if t.TopicID != [16]byte{} && hex.EncodeToString(t.TopicID[:]) != f.topic.id {
			f.err = replaced(t.Topic)
		}
	})
	for r := range fetches.RecordsAll() {
		if f.err != nil {
			break
		}
		f.next = r.Offset + 1
		switch open := f.open[r.ProducerID]; {
		case r.Attrs.IsControl():
			// A marker's key is a version, and 1 for a commit. It may raise the epoch by one.
			if len(open) > 0 && len(r.Key) >= 4 && r.Key[3] == 1 && int(r.ProducerEpoch) <= int(open[0].ProducerEpoch)+1 {
				f.apply(open...)
			}
			delete(f.open, r.ProducerID)
		case !r.Attrs.IsTransactional():
			f.apply(r)
		case len(open) > 0 && open[0].ProducerEpoch != r.ProducerEpoch:
			// Their marker has been compacted away, which it is only after they have.
			f.open[r.ProducerID] = []*kgo.Record{r}
		default:
			f.open[r.ProducerID] = append(open, r)
		}
	}
	f.forgetRemoved()
	close(f.moved)
	f.moved = make(chan struct{})
}

func (f *follower) forgetRemoved() {
	oldest := f.next
	for _, records := range f.open {
		oldest = min(oldest, records[0].Offset)
	}
	for key := range f.removed {
		if f.offsets[key] < oldest {
			delete(f.offsets, key)
			delete(f.removed, key)
		}
	}
}

func (f *follower) apply(records ...*kgo.Record) {
	notes := map[string][]byte{}
	for _, r := range records {
		key := string(r.Key)
		if string(header(r, kindHeader)) != noteKind {
			f.err = unreadable(r)
			return
		}
		if r.Offset < f.offsets[key] {
			continue
		}
		if f.offsets[key], f.removed[key] = r.Offset, true; r.Value != nil {
			delete(f.removed, key)
		}
		if name, ok := strings.CutPrefix(key, notePrefix); ok {
			notes[name] = slices.Clone(r.Value) // or it would pin its whole batch
		} else if name, ok := strings.CutPrefix(key, ownerPrefix); ok {
			f.owners[name] = string(r.Value)
		} else if rest, ok := strings.CutPrefix(key, partitionsPrefix); ok {
			id, number, _ := strings.Cut(rest, "/")
			count, _ := strconv.ParseInt(number, 10, 32)
			f.partitions[id] = max(f.partitions[id], int32(count))
		}
	}
	f.visible.Put(notes)
}

// await reports whether done, which runs under the lock, came true within a time.
func (f *follower) await(ctx context.Context, limit time.Duration, done func() bool) (bool, error) {
	timeout := time.After(limit)
	for {
		f.mu.Lock()
		ok, err, moved := done(), f.err, f.moved
		f.mu.Unlock()
		if ok || err != nil {
			return ok, err
		}
		select {
		case <-moved:
		case <-timeout:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// announced returns a topic with all the partitions that have been announced, if they are more.
func (f *follower) announced(t topic) topic {
	f.mu.Lock()
	defer f.mu.Unlock()
	t.partitions = max(t.partitions, f.partitions[t.id])
	return t
}

func (f *follower) owner(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.owners[name]
}
