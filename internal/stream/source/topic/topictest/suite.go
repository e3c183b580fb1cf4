package topictest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/source"
)

// Run runs the tests on a broker.
func Run(t *testing.T, broker string) {
	for name, test := range map[string]func(*rig){
		"order": order, "resuming": resuming, "transactions": transactions, "partitions": newPartitions, "heartbeats": heartbeats,
		"purged": purged, "recreated": recreated, "missing": missing, "unreadable": unreadable, "narrow": narrow, "uneven": uneven,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, broker))
		})
	}
}

func order(r *rig) {
	r.send(r.client, 0, insert(1), operation("T", 4, ""), insert(6))
	r.send(r.client, 1, insert(2), "", insert(3), strings.Replace(insert(4), "PAY.T", "PAY.unwanted", 1), insert(5))
	r.spec.Lateness = time.Hour
	began := time.Now()
	r.must(r.Follow(r.Context(), r.spec, Past(began.Add(-time.Hour))))
	first, last := r.Heard[0], r.Heard[len(r.Heard)-1]
	if first.Txn.ID != r.name+"/0/0" || first.Txn.Committed != 1e6 || !slices.Equal(first.Table.Key, []string{"ID"}) || first.Table != r.Heard[1].Table {
		r.Errorf("the first row is %+v", first)
	}
	if last.Through > time.Now().Add(-time.Hour).UnixMicro() {
		r.Errorf("it is through %d already", last.Through)
	}
	if got := r.story(); got != "1 2 3 truncate PAY.T 5 6" {
		r.Error(got)
	}
}

func resuming(r *rig) {
	var want []string
	for n := 1; n <= 24; n++ {
		r.send(r.client, int32(n%2), insert(n))
		want = append(want, strconv.Itoa(n))
	}
	for _, upTo := range []int{1, 21} { // an offset gains a digit on the way
		r.must(r.Follow(r.Context(), r.spec, func(l *Listener) bool { return len(l.Heard) == upTo }))
	}
	r.expect(strings.Join(want, " "))
	r.expect("")
}

func transactions(r *rig) {
	writer := r.producer(kgo.TransactionalID(r.name))
	r.must(writer.BeginTransaction())
	r.send(writer, 0, insert(1))
	r.must(writer.EndTransaction(r.Context(), kgo.TryAbort))
	r.expect("")
	r.must(writer.BeginTransaction())
	r.send(writer, 0, insert(2))

	brief, cancel := context.WithTimeout(r.Context(), 400*time.Millisecond)
	defer cancel()
	if err := r.Follow(brief, r.spec, func(*Listener) bool { return true }); !errors.Is(err, context.DeadlineExceeded) {
		r.Fatalf("it went past an open transaction: %v, %v", r.Heard, err)
	}
	r.must(writer.EndTransaction(r.Context(), kgo.TryCommit))
	r.expect("2")
}

func newPartitions(r *rig) {
	r.send(r.client, 0, insert(1))
	enough := func(*Listener) bool { return false }
	r.must(r.Follow(r.Context(), r.spec, func(l *Listener) bool {
		if len(l.Heard) == 1 {
			_, err := r.admin.UpdatePartitions(r.Context(), 3, r.name)
			r.must(err)
			r.awaitPartitions(r.name, 3)
			r.send(r.producer(), 2, insert(2))
			enough = Past(time.Now())
		}
		return enough(l)
	}))
	r.expect("1 2")
}

func heartbeats(r *rig) {
	r.spec.Format, r.spec.Lateness, r.spec.Heartbeats = "debezium", 0, r.name+".beats"
	r.create(r.spec.Heartbeats, 1)
	beat := func(message string, want int64) {
		r.Helper()
		r.must(r.client.ProduceSync(r.Context(), &kgo.Record{Topic: r.spec.Heartbeats, Value: []byte(message)}).FirstErr())
		r.must(r.Follow(r.Context(), r.spec, Past(time.UnixMicro(want))))
		if got := r.Heard[len(r.Heard)-1].Through; got != want {
			r.Fatalf("it is through %d, not %d", got, want)
		}
	}
	const row = `{"op":"c","source":{"db":"pay","table":"t","ts_ms":%d},"after":{"id":%[1]d}}`
	r.send(r.client, 1, fmt.Sprintf(row, 5))
	beat(`{"ts_ms":90}`, 4_999) // its writer may be behind
	beat(`{"ts_ms":100}`, 99_999)
	r.send(r.client, 0, fmt.Sprintf(row, 150))
	beat(fmt.Sprintf(row, 200), 199_999) // a row of a table of heartbeats
	if got := r.story(); got != "5 150" {
		r.Error(got)
	}
}

func (r *rig) purge(before int64) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: r.name, At: before})
	deleted, err := r.admin.DeleteRecords(r.Context(), offsets)
	r.must(errors.Join(err, deleted.Error()))
}

func purged(r *rig) {
	r.send(r.client, 0, insert(1), insert(2))
	r.purge(1)
	r.expect("2")
	r.send(r.client, 0, insert(3), insert(4))
	r.purge(3)
	r.expectStop("partition 0", "offset 2", "resync FILE theirs")
}

func recreated(r *rig) {
	r.expect("")
	_, err := r.admin.DeleteTopic(r.Context(), r.name)
	r.must(err)
	r.admin = kadm.NewClient(r.producer())
	r.create(r.name, 3)
	r.expectStop("deleted and made again")
}

func missing(r *rig) {
	r.spec.Topics = append(r.spec.Topics, "mistyped")
	err := r.Follow(r.Context(), r.spec, Past(time.Now()))
	if _, stopped := errors.AsType[*source.Stop](err); err == nil || stopped || !strings.Contains(err.Error(), "no topic mistyped") {
		r.Fatal(err)
	}
}

func unreadable(r *rig) {
	r.send(r.client, 1, insert(1), "<xml/>", insert(2))
	for range 2 {
		r.expectStop("topic "+r.name+", partition 1, offset 1", "not JSON", r.name+"/1/1 under skip:")
	}
	r.spec.Skip = []string{r.name + "/1/1"}
	r.expect("1 2")
}

// narrow has a compressed update as the first message after a restart.
func narrow(r *rig) {
	r.send(r.client, 0, insert(1))
	r.expect("1")
	r.send(r.client, 0, operation("U", 2, `,"before":{"ID":1},"after":{"ID":1}`))
	r.expectStop("offset 1", "NOCOMPRESSUPDATES")
	r.spec.Widths = map[string]int{"pay.t": 1}
	r.expect("1")
}

// uneven has more in a later partition than is kept in memory, while an earlier one is read.
func uneven(r *rig) {
	const each = 90
	filler := strings.Repeat(" ", 500_000)
	var want []string
	for n := 1; n <= 2*each; n++ {
		r.send(r.client, int32((n-1)/each), insert(n)+filler)
		want = append(want, strconv.Itoa(n))
	}
	r.expect(strings.Join(want, " "))
}
