//go:build integration

package watching

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/drill/fleet"
)

// accounts is how many each shard has.
const accounts = 20

// till writes all that the plan and the invariants read, in ticks. A tick commits a transaction in each shard, sends
// the bank's entries, and only then a heartbeat. So the watch's safe point never passes what is still being written.
type till struct {
	*estate
	random   *rand.Rand
	ledger   *ledger
	requests chan request

	now     time.Time
	scripts [2]script
	records []*kgo.Record
	// told are the stories that this tick writes to, and sequels are their parts in the next.
	told    []*story
	sequels []func()

	next    int64
	entries map[int64]string // the last version of each that was sent
	plain   []*story         // orders that have matched, and that nothing else will touch
	pools   [2]int64
	stories int
}

// story is some writes that belong together. All its rows go by its id.
type story struct {
	id     int64
	shard  int
	time   time.Time
	amount cents
}

// request is carried out within a tick.
type request struct {
	write func()
	done  chan struct{}
}

func newTill(ctx context.Context, e *estate, l *ledger, seed uint64) (*till, error) {
	t := &till{estate: e, random: rand.New(rand.NewPCG(seed, 2)), ledger: l, requests: make(chan request), next: 1000, entries: map[int64]string{}}
	for shard := range t.scripts {
		for i := range accounts {
			t.scripts[shard].add("INSERT INTO accounts VALUES (%d, 0, NULL)", shard*accounts+i)
		}
	}
	return t, t.flush(ctx)
}

// do returns once some writes have been committed.
func (t *till) do(ctx context.Context, write func()) error {
	r := request{write, make(chan struct{})}
	select {
	case t.requests <- r:
	case <-ctx.Done():
	}
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t *till) run(ctx context.Context) error {
	for fleet.Pause(ctx, 100*time.Millisecond) == nil {
		t.now = time.Now().UTC().Truncate(time.Microsecond)
		sequels := t.sequels
		t.sequels = nil
		for _, write := range sequels {
			write()
		}
		for range 1 + t.random.IntN(8) {
			t.trade()
		}
		r := request{func() {}, make(chan struct{})}
		select {
		case r = <-t.requests:
		default:
		}
		r.write()
		if err := t.flush(ctx); err != nil {
			return err
		}
		for partition := range int32(bankPartitions) {
			t.records = append(t.records, &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, `{"heartbeat": %q}`, t.now.Format(time.RFC3339Nano))})
		}
		if err := t.flush(ctx); err != nil {
			return err
		}
		close(r.done)
	}
	return nil
}

// flush excuses a story that the machine was too slow to write within its window, before any heartbeat lets the watch judge it.
func (t *till) flush(ctx context.Context) error {
	err := errors.Join(t.scripts[0].commit(ctx, t.shards[0]), t.scripts[1].commit(ctx, t.shards[1]), t.producer.ProduceSync(ctx, t.records...).FirstErr())
	for _, s := range t.told {
		if time.Since(s.time) > window*9/10 {
			t.ledger.excuse(s.id)
		}
	}
	t.records, t.told = nil, nil
	return err
}

func (t *till) begin() *story {
	t.next += 10
	t.stories++
	s := &story{id: t.next, shard: t.random.IntN(2), time: t.now, amount: cents(2 + t.random.Int64N(1e5))}
	t.told = append(t.told, s)
	return s
}

// then goes on with a story in the next tick.
func (t *till) then(s *story, write func()) {
	t.sequels = append(t.sequels, func() {
		t.told = append(t.told, s)
		write()
	})
}

func (t *till) sql(s *story, format string, args ...any) { t.scripts[s.shard].add(format, args...) }

// elsewhere writes to the shard that is not the story's.
func (t *till) elsewhere(s *story, format string, args ...any) {
	t.scripts[1-s.shard].add(format, args...)
}

// trade begins a story in which nothing is wrong, though for a moment it may look so.
func (t *till) trade() {
	s := t.begin()
	switch roll := t.random.IntN(100); {
	case roll < 25:
		t.order(s, s.amount, "paid")
		t.pay(s, s.amount)
		t.plain = append(t.plain, s)
	case roll < 40: // for the second pass
		t.order(s, s.amount, "paid")
		t.then(s, func() { t.send(s, entry(s, "unknown", s.amount.String())) })
	case roll < 48:
		t.order(s, s.amount+1, "paid")
		t.pay(s, s.amount)
		t.then(s, func() { t.setTotal(s, s.amount) })
	case roll < 54:
		t.order(s, s.amount, "paid")
		t.pay(s, s.amount-1)
		t.then(s, func() { t.pay(s, s.amount) })
	case roll < 60:
		t.order(s, s.amount, "new")
		t.pay(s, s.amount)
		t.then(s, func() { t.sql(s, "UPDATE orders SET status = 'paid' WHERE id = %d", s.id) })
	case roll < 66:
		t.order(s, s.amount, "paid")
		t.pay(s, s.amount)
		t.then(s, func() {
			if t.now.Sub(s.time) < window/2 { // unlike the others, this story would not come right if it were late
				t.deleteOrder(s)
				t.send(s, "")
			}
		})
	case roll < 72 && len(t.plain) > 0: // the plan does not read the note
		old := pick(t.random, t.plain)
		t.sql(old, "UPDATE orders SET note = 'note %d' WHERE id = %d", s.id, old.id)
	case roll < 86:
		t.transfer(s, s.amount)
	case roll < 95:
		t.award(s)
	default:
		t.combine(s, 4)
	}
}

func (t *till) order(s *story, total cents, status string) {
	t.sql(s, "INSERT INTO orders VALUES (%d, 'R%[1]d', 'C%[1]d', %v, '%s', '%s', NULL)", s.id, total, status, s.time.Format("2006-01-02 15:04:05.000000"))
}

func (t *till) setTotal(s *story, total cents) {
	t.sql(s, "UPDATE orders SET total = %v WHERE id = %d", total, s.id)
}

func (t *till) deleteOrder(s *story) { t.sql(s, "DELETE FROM orders WHERE id = %d", s.id) }

func entry(s *story, ref, paid string) string {
	return fmt.Sprintf(`{"entry": %d, "ref": %q, "receipt": "C%[1]d", "paid": %[3]q, "booked": %q}`, s.id, ref, paid, s.time.Format(time.RFC3339Nano))
}

func (t *till) pay(s *story, paid cents) { t.send(s, entry(s, fmt.Sprint("R", s.id), paid.String())) }

// send takes no message for a tombstone.
func (t *till) send(s *story, message string) {
	t.entries[s.id] = message
	t.records = append(t.records, record(s.id, message))
}

func record(id int64, message string) *kgo.Record {
	r := &kgo.Record{Partition: int32(id / 10 % bankPartitions), Key: fmt.Append(nil, id)}
	if message != "" {
		r.Value = []byte(message)
	}
	return r
}

// resend sends every entry again, as it last was.
func (t *till) resend() int {
	for _, id := range slices.Sorted(maps.Keys(t.entries)) {
		t.records = append(t.records, record(id, t.entries[id]))
	}
	return len(t.entries)
}

// transfer credits an account of the other shard a tick later.
func (t *till) transfer(s *story, credited cents) {
	payer, payee := s.shard*accounts+t.random.IntN(accounts), (1-s.shard)*accounts+t.random.IntN(accounts)
	t.sql(s, "INSERT INTO transfers VALUES (%d, %d, %d, %v)", s.id, payer, payee, s.amount)
	t.sql(s, "UPDATE accounts SET balance = balance - %v, last_transfer = %d WHERE id = %d", s.amount, s.id, payer)
	t.then(s, func() {
		t.elsewhere(s, "UPDATE accounts SET balance = balance + %v, last_transfer = %d WHERE id = %d", credited, s.id, payee)
	})
}

// award pays a prize before it adds as much to the pool, so that half of its transaction would be a violation.
func (t *till) award(s *story) {
	pool := &t.pools[s.shard]
	if *pool == 0 || t.random.IntN(20) == 0 {
		*pool = s.id
		t.sql(s, "INSERT INTO pools VALUES (%d, 0)", s.id)
	}
	t.sql(s, "INSERT INTO prizes VALUES (%d, %d, %v)", s.id, *pool, s.amount)
	t.sql(s, "UPDATE pools SET size = size + %v WHERE id = %d", s.amount, *pool)
}

// combine uses cards of the kinds 0 to 3, and a tick later one more in the other shard.
func (t *till) combine(s *story, lastKind int) {
	for kind := range int64(4) {
		t.sql(s, "INSERT INTO cards VALUES (%d, %d, %d)", s.id+kind, s.id, kind)
	}
	t.then(s, func() { t.elsewhere(s, "INSERT INTO cards VALUES (%d, %d, %d)", s.id+4, s.id, lastKind) })
}
