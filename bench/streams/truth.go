//go:build integration

package streams

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"
)

// truth has a hash for each row, of all its changes in order: each one's operation, and every value of both images.
type truth struct {
	rows              []uint64
	changes, messages int
	buffer            []byte
}

// add takes a change that was made. A delete should be followed by a tombstone.
func (t *truth) add(id int, op string, before, after []value) {
	if t.note(id, op, before, after); op == "d" {
		t.tombstone(id)
	}
}

func (t *truth) note(id int, op string, before, after []value) {
	t.buffer = append(t.buffer[:0], op...)
	for _, image := range [...][]value{before, after} {
		for _, v := range image {
			t.buffer = append(append(t.buffer, v.envelope...), 0)
		}
		t.buffer = append(t.buffer, 1)
	}
	t.chain(id)
	t.changes++
}

func (t *truth) tombstone(id int) {
	t.buffer = t.buffer[:0]
	t.chain(id)
}

func (t *truth) chain(id int) {
	for len(t.rows) <= id {
		t.rows = append(t.rows, 0)
	}
	t.rows[id] = xxh3.HashSeed(t.buffer, t.rows[id])
	t.messages++
}

// read takes a message. It shares no code with the program that is measured.
func (t *truth) read(r *kgo.Record, limit int) error {
	key := string(r.Key)
	id, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(key, `{"id":`), "}"))
	switch {
	case err != nil || id < 0 || id >= limit:
		return fmt.Errorf("a message has the key %s", key)
	case id == 0:
		return nil
	case r.Value == nil:
		t.tombstone(id)
		return nil
	}
	var images [2][]value
	var op string
	gjson.ParseBytes(r.Value).ForEach(func(name, part gjson.Result) bool {
		switch name.Str {
		case "before":
			images[0] = imageOf(part)
		case "after":
			images[1] = imageOf(part)
		case "op":
			op = part.Str
		}
		return op == ""
	})
	t.note(id, op, images[0], images[1])
	return nil
}

// imageOf takes out what the two may spell otherwise: a document's spaces, and the zeros that end a time.
func imageOf(object gjson.Result) (values []value) {
	if !object.IsObject() {
		return nil
	}
	values = make([]value, 0, len(columns))
	object.ForEach(func(name, v gjson.Result) bool {
		text := v.Str
		switch {
		case len(values) >= len(columns) || name.Str != columns[len(values)]:
			text = "a stranger"
		case v.Type == gjson.Number:
			text = v.Raw
		case name.Str == "metadata":
			text = strings.ReplaceAll(text, " ", "")
		case name.Str == "updated_at" && strings.Contains(text, "."):
			text = strings.TrimSuffix(strings.TrimRight(strings.TrimSuffix(text, "Z"), "0"), ".") + "Z"
		}
		values = append(values, value{envelope: text})
		return true
	})
	return values
}

// check reads a topic to its end, holds it against the truth, and returns the bytes of its messages.
func (t *truth) check(ctx context.Context, k *kafka, topic string) (bytes int64, err error) {
	ends, err := k.ends(ctx, topic)
	if err != nil {
		return 0, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	var found truth
	for next := make([]int64, partitions); sum(next) < ends; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return 0, err
		}
		for r := range fetches.RecordsAll() {
			if next[r.Partition] = r.Offset + 1; r.Attrs.IsControl() {
				continue
			}
			bytes += int64(len(r.Key) + len(r.Value))
			if err := found.read(r, len(t.rows)); err != nil {
				return 0, fmt.Errorf("topic %s: %w", topic, err)
			}
		}
	}
	if found.messages != t.messages || len(found.rows) != len(t.rows) {
		return 0, fmt.Errorf("topic %s has %d messages, and should have %d", topic, found.messages, t.messages)
	}
	for id := range t.rows {
		if found.rows[id] != t.rows[id] {
			return 0, fmt.Errorf("topic %s does not have the true changes of payment %d, in their order", topic, id)
		}
	}
	return bytes, nil
}

func sum(numbers []int64) (total int64) {
	for _, n := range numbers {
		total += n
	}
	return total
}
