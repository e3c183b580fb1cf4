// Package topictest has the tests of the topic source that run on a fake Kafka and on a real one.
package topictest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/topic"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Heard is one call of a receiver.
type Heard struct {
	Txn           source.Txn
	Table         *source.Table
	Before, After change.Row
	Other         string // what is neither a row nor a time
	Through       int64
}

// Listener follows a source, and notes what it hears.
type Listener struct {
	Heard []Heard
	At    source.Position

	txn    source.Txn
	enough func(*Listener) bool
}

var errEnough = errors.New("enough")

// Follow opens some topics, and listens to them.
func (l *Listener) Follow(ctx context.Context, s *spec.Source, enough func(*Listener) bool) error {
	from, err := topic.Open(ctx, source.Options{Resolver: &connect.Resolver{}, Spec: s, Wanted: func(n source.Name) bool { return n.Table != "unwanted" }})
	if err != nil {
		return err
	}
	defer from.Close()
	return l.Listen(ctx, from, enough)
}

// Listen goes on from At, or else from the start, until a commit or a time after which there is enough.
func (l *Listener) Listen(ctx context.Context, from source.Source, enough func(*Listener) bool) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if l.enough = enough; l.At == "" {
		if l.At, err = from.Start(ctx); err != nil {
			return err
		}
	}
	if err = from.Follow(ctx, l.At, l); errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (l *Listener) hear(h Heard) error {
	h.Txn = l.txn
	l.Heard = append(l.Heard, h)
	return nil
}

func (l *Listener) Begin(txn source.Txn) error { l.txn = txn; return nil }
func (l *Listener) Truncate(n source.Name) error {
	return l.hear(Heard{Other: "truncate " + n.String()})
}
func (l *Listener) Replaced(n source.Name) error {
	return l.hear(Heard{Other: "replaced " + n.String()})
}
func (l *Listener) Rewritten(n source.Name, column string) error {
	return l.hear(Heard{Other: "rewritten " + n.String() + "." + column})
}
func (l *Listener) Altered() error      { return l.hear(Heard{Other: "altered"}) }
func (l *Listener) Marker(string) error { return l.hear(Heard{Other: "marker"}) }

func (l *Listener) Row(t *source.Table, before, after change.Row) error {
	return l.hear(Heard{Table: t, Before: append(change.Row{}, before...), After: append(change.Row{}, after...)})
}

func (l *Listener) Commit(at source.Position) error {
	if l.At = at; l.enough(l) {
		return errEnough
	}
	return nil
}

func (l *Listener) Through(time int64, at source.Position) error {
	l.Heard = append(l.Heard, Heard{Through: time})
	return l.Commit(at)
}

// Past is enough once the source has said that it is through a time.
func Past(t time.Time) func(*Listener) bool {
	return func(l *Listener) bool { return len(l.Heard) > 0 && l.Heard[len(l.Heard)-1].Through >= t.UnixMicro() }
}

// rig is one test's topic.
type rig struct {
	*testing.T
	Listener
	broker, name string
	spec         *spec.Source
	client       *kgo.Client
	admin        *kadm.Client
}

func newRig(t *testing.T, broker string) *rig {
	r := &rig{T: t, broker: broker, name: strings.ReplaceAll(t.Name(), "/", ".")}
	r.spec = &spec.Source{Name: "theirs", Address: spec.Address{URL: "kafka://" + broker}, Format: "goldengate", Topics: []string{r.name}, Lateness: time.Millisecond}
	r.client = r.producer()
	r.admin = kadm.NewClient(r.client)
	r.create(r.name, 2)
	return r
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) producer(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.broker), kgo.DefaultProduceTopic(r.name), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.UnknownTopicRetries(-1))...)
	r.must(err)
	r.Cleanup(client.Close)
	return client
}

// create returns when the brokers have heard of the topic.
func (r *rig) create(name string, partitions int32) {
	_, err := r.admin.CreateTopic(r.Context(), partitions, 1, nil, name)
	r.must(err)
	r.awaitPartitions(name, int(partitions))
}

func (r *rig) awaitPartitions(name string, count int) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for ctx.Err() == nil {
		if ends, err := r.admin.ListEndOffsets(ctx, name); err == nil && ends.Error() == nil && len(ends[name]) == count {
			return
		}
	}
	r.Fatalf("topic %s did not get %d partitions", name, count)
}

func (r *rig) send(client *kgo.Client, partition int32, messages ...string) {
	var records []*kgo.Record
	for _, m := range messages {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(m)})
	}
	r.must(client.ProduceSync(r.Context(), records...).FirstErr())
}

// operation is a message of GoldenGate's, committed some seconds after 1970 began.
func operation(op string, second int, images string) string {
	return fmt.Sprintf(`{"table":"PAY.T","op_type":%q,"op_ts":%q,"primary_keys":["ID"]%s}`, op, time.Unix(int64(second), 0).UTC().Format(time.DateTime), images)
}

// insert has its time as its key.
func insert(second int) string {
	return operation("I", second, fmt.Sprintf(`,"after":{"ID":%d,"N":null}`, second))
}

// story returns the keys that were inserted, and what else happened, since it was last asked.
func (r *rig) story() string {
	var words []string
	for _, h := range r.Heard {
		if len(h.After) > 0 {
			words = append(words, string(h.After.Cells(nil)[0]))
		} else if h.Other != "" {
			words = append(words, h.Other)
		}
	}
	r.Heard = nil
	return strings.Join(words, " ")
}

// expect follows the topic to its end.
func (r *rig) expect(want string) {
	r.Helper()
	r.must(r.Follow(r.Context(), r.spec, Past(time.Now().Add(-r.spec.Lateness))))
	if got := r.story(); got != want {
		r.Fatalf("heard %q, not %q", got, want)
	}
}

func (r *rig) expectStop(words ...string) {
	r.Helper()
	err := r.Follow(r.Context(), r.spec, Past(time.Now()))
	stop, _ := errors.AsType[*source.Stop](err)
	for _, word := range words {
		if stop == nil || !strings.Contains(stop.Error(), word) {
			r.Fatalf("want a stop that says %q: %v", word, err)
		}
	}
}
