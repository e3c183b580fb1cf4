//go:build integration

package watching

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"
)

// plant is a fault that the drill has made in the data.
type plant struct {
	*story
	what     string
	findings []finding
	// mend ends its findings at the source. Without one, people must write them off.
	mend func()

	// The ledger guards these. Each is zero until then.
	written, mending time.Time
	mended           bool
}

// finding is one that is due.
type finding struct {
	name   name
	reason string
}

// name is a finding's subject, and the id of its story or the position of its message.
type name struct{ subject, id string }

func (p *plant) causes(subject, reason string) {
	p.findings = append(p.findings, finding{name{subject, fmt.Sprint(p.id)}, reason})
}

// frozen gives a plant an order whose window has closed in place of its own. Half of the time it has only
// just closed, so that the watch has yet to decide the order, and may be given both in one backlog.
func (t *till) frozen(p *plant) {
	closed := sort.Search(len(t.plain), func(i int) bool { return t.now.Sub(t.plain[i].time) <= window })
	i := pick(t.random, []int{closed - 1, t.random.IntN(closed)})
	p.story = t.plain[i]
	t.plain = slices.Delete(t.plain, i, i+1)
}

var sorts = []struct {
	what string
	make func(*till, *plant)
}{
	{"an order with no payment", func(t *till, p *plant) {
		t.order(p.story, p.amount, "paid")
		p.causes("shop", "no_counterpart")
		p.mend = func() { t.pay(p.story, p.amount) }
	}},
	{"a payment with no order", func(t *till, p *plant) {
		t.pay(p.story, p.amount)
		p.causes("bank", "no_counterpart")
		p.mend = func() { t.order(p.story, p.amount, "paid") }
	}},
	{"a wrong amount", func(t *till, p *plant) {
		t.order(p.story, p.amount+1, "paid")
		t.pay(p.story, p.amount)
		p.causes("shop", "differs")
		p.causes("bank", "differs")
		p.mend = func() { t.setTotal(p.story, p.amount) }
	}},
	{"a change to a frozen row", func(t *till, p *plant) {
		t.frozen(p)
		t.setTotal(p.story, p.amount+1)
		p.causes("shop", "changed_after_match")
		p.mend = func() { t.setTotal(p.story, p.amount) }
	}},
	{"a delete of a frozen row", func(t *till, p *plant) {
		t.frozen(p)
		t.deleteOrder(p.story)
		p.causes("shop", "deleted_after_match")
		p.mend = func() { t.order(p.story, p.amount, "paid") }
	}},
	{"a transfer that is edited", func(t *till, p *plant) {
		t.transfer(p.story, p.amount)
		t.sql(p.story, "UPDATE transfers SET amount = amount + 1 WHERE id = %d", p.id)
		p.causes("only-added", "check_false")
	}},
	{"a transfer that arrives short", func(t *till, p *plant) {
		t.transfer(p.story, p.amount-1)
		p.causes("transfer", "check_false")
	}},
	{"an overdrawn pool", func(t *till, p *plant) {
		t.sql(p.story, "INSERT INTO pools VALUES (%d, %v)", p.id, p.amount-1)
		t.sql(p.story, "INSERT INTO prizes VALUES (%d, %[1]d, %v)", p.id, p.amount)
		p.causes("pool", "check_false")
		p.mend = func() { t.sql(p.story, "UPDATE pools SET size = %v WHERE id = %d", p.amount, p.id) }
	}},
	{"two cards of a kind", func(t *till, p *plant) {
		t.combine(p.story, 3)
		p.causes("five-cards", "check_false")
		p.mend = func() { t.elsewhere(p.story, "UPDATE cards SET kind = 4 WHERE id = %d", p.id+4) }
	}},
	{"a policy that fails a quality rule", func(t *till, p *plant) {
		t.sql(p.story, "INSERT INTO policy VALUES (%d, 'P%[1]d', 'active', '2026-11-30', NULL, %v, 0, 0)", p.id, -p.amount)
		p.causes(wideJob, "quality")
		p.mend = func() { t.sql(p.story, "UPDATE policy SET premium = %v WHERE id = %d", p.amount, p.id) }
	}},
}

// plantEach makes one fault of each sort. It is for once some orders have frozen.
func (t *till) plantEach(ctx context.Context) error {
	var plants []*plant
	err := t.do(ctx, func() {
		for _, s := range sorts {
			p := &plant{story: t.begin(), what: s.what}
			s.make(t, p)
			plants = append(plants, p)
		}
		t.ledger.expect(plants...)
	})
	if err == nil {
		err = t.do(ctx, func() {}) // for their sequels
	}
	if err == nil {
		t.ledger.written(plants...)
	}
	return err
}

// mend ends some plants at their source.
func (t *till) mend(ctx context.Context, plants []*plant) error {
	t.ledger.mending(true, plants...)
	return t.do(ctx, func() {
		for _, p := range plants {
			p.mend()
		}
	})
}
