//go:build integration

package watching

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tieout/tieout/drill/fleet"
)

// Each shard has so many of each dictionary's entries, so that one entry is in many rows.
const agents, branches = 12, 3

// insurer writes one shard's policies. After each of its transactions, and seldom within one, the reserves
// add up to 0, and each policy's rider_total is the sum of its riders. So a reader can tell half of one.
type insurer struct {
	db     *sql.DB
	random *rand.Rand
	script
	first, next int64 // ids

	policies []int64
	promised []int64 // policies that have children, and are yet to come
	reserves map[int64]cents
	riders   []rider
	claims   []int64
	commits  int
}

type rider struct{ id, policy int64 }

func newInsurer(ctx context.Context, db *sql.DB, shard, rows int, seed uint64) (*insurer, error) {
	first := int64(shard+1) * 1e9
	n := &insurer{db: db, random: rand.New(rand.NewPCG(seed, uint64(shard))), first: first, next: first, reserves: map[int64]cents{}}
	for i := range int64(branches) {
		n.add("INSERT INTO branch VALUES (%d, 'branch %d')", first+i, i)
	}
	for i := range int64(agents) {
		n.add("INSERT INTO agent VALUES (%d, 'agent %[1]d', %d)", first+i, first+i%branches)
	}
	for i := range max(rows, 10) {
		id := n.id()
		n.addRider(id)
		n.issue(id, "active")
		n.shiftReserve()
		if i%100 == 0 {
			if err := n.commit(ctx, db); err != nil {
				return nil, err
			}
		}
	}
	return n, n.commit(ctx, db)
}

// run never cuts a transaction short, so that none commits after it has returned.
func (n *insurer) run(ctx, until context.Context) error {
	for fleet.Pause(until, time.Duration(n.random.IntN(80))*time.Millisecond) == nil {
		for range 1 + n.random.IntN(4) {
			n.act()
		}
		if err := n.commit(ctx, n.db); err != nil {
			return err
		}
		n.commits++
	}
	return nil
}

func (n *insurer) id() int64 {
	n.next++
	return n.next
}

func (n *insurer) amount() cents { return cents(1 + n.random.Int64N(1e6)) }

func (n *insurer) agent() int64 { return n.first + n.random.Int64N(agents) }

// policy is one of a few half of the time, so that the order of changes matters.
func (n *insurer) policy() int64 {
	if n.random.IntN(2) == 0 {
		return n.policies[n.random.IntN(8)]
	}
	return pick(n.random, n.policies)
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func takeOne[T any](r *rand.Rand, from *[]T) T {
	i := r.IntN(len(*from))
	one := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return one
}

func (n *insurer) act() {
	switch roll := n.random.IntN(200); {
	case roll < 2:
		n.add("UPDATE branch SET name = 'branch %d' WHERE id = %d", n.random.IntN(5), n.first+n.random.Int64N(branches))
	case roll < 4:
		n.add("UPDATE agent SET name = 'agent %d', branch_id = %d WHERE id = %d", n.id(), n.first+n.random.Int64N(branches+1), n.agent()) // perhaps no branch
	case roll < 14:
		id := n.id()
		n.promised = append(n.promised, id)
		n.addRider(id)
		n.addClaim(id)
	case roll < 26 && len(n.promised) > 0:
		n.issue(takeOne(n.random, &n.promised), "active")
	case roll < 32:
		n.issue(n.id(), "draft")
	case roll < 36:
		n.add("UPDATE policy SET status = 'active' WHERE status = 'draft'")
	case roll < 48 && len(n.policies) > 10:
		n.cancel()
	case roll < 70:
		n.addRider(n.policy())
	case roll < 110 && len(n.riders) > 0:
		n.changeRider()
	case roll < 125:
		n.addClaim(n.policy())
	case roll < 145 && len(n.claims) > 0:
		n.changeClaim()
	case roll < 170:
		n.add("UPDATE policy SET agent_id = %d, premium = %v, status = '%s' WHERE id = %d AND status <> 'draft'", n.agent(), n.amount(), pick(n.random, []string{"active", "lapsed"}), n.policy())
	default:
		n.shiftReserve()
	}
}

// issue leaves a draft out of the policies, since the wide table would lack its reserve.
func (n *insurer) issue(id int64, status string) {
	n.add("INSERT INTO policy VALUES (%d, 'P%[1]d', '%s', '2026-11-%02d', %d, %v, 0, 0)", id, status, 1+n.random.IntN(28), n.agent(), n.amount())
	if n.retotal(id); status != "draft" {
		n.policies = append(n.policies, id)
	}
}

// cancel leaves the policy's children behind. Sometimes it comes back for them.
func (n *insurer) cancel() {
	id := takeOne(n.random, &n.policies)
	n.add("DELETE FROM policy WHERE id = %d", id)
	n.credit(n.policy(), n.reserves[id])
	if delete(n.reserves, id); n.random.IntN(4) == 0 {
		n.promised = append(n.promised, id)
	}
}

func (n *insurer) shiftReserve() {
	amount := n.amount()
	n.credit(pick(n.random, n.policies), -amount)
	n.credit(pick(n.random, n.policies), amount)
}

func (n *insurer) credit(policy int64, amount cents) {
	n.reserves[policy] += amount
	n.add("UPDATE policy SET reserve = %v WHERE id = %d", n.reserves[policy], policy)
}

func (n *insurer) retotal(policy int64) {
	n.add("UPDATE policy SET rider_total = (SELECT coalesce(sum(premium), 0) FROM rider WHERE policy_id = %d) WHERE id = %[1]d", policy)
}

func (n *insurer) addRider(policy int64) {
	r := rider{n.id(), policy}
	n.riders = append(n.riders, r)
	n.add("INSERT INTO rider VALUES (%d, %d, %v)", r.id, policy, n.amount())
	n.retotal(policy)
}

// changeRider deletes one, or moves it to another policy.
func (n *insurer) changeRider() {
	r := takeOne(n.random, &n.riders)
	if n.random.IntN(2) == 0 {
		n.add("DELETE FROM rider WHERE id = %d", r.id)
	} else {
		to := n.policy()
		n.riders = append(n.riders, rider{r.id, to})
		n.add("UPDATE rider SET policy_id = %d, premium = %v WHERE id = %d", to, n.amount(), r.id)
		n.retotal(to)
	}
	n.retotal(r.policy)
}

func (n *insurer) addClaim(policy int64) {
	n.claims = append(n.claims, n.id())
	n.add("INSERT INTO claim VALUES (%d, 'P%d', 'filed', %v)", n.next, policy, n.amount())
}

func (n *insurer) changeClaim() {
	if n.random.IntN(4) == 0 {
		n.add("DELETE FROM claim WHERE id = %d", takeOne(n.random, &n.claims))
		return
	}
	set := pick(n.random, []string{"status = 'paid'", "status = 'refused'", fmt.Sprintf("policy_no = 'P%d'", n.policy())})
	n.add("UPDATE claim SET %s WHERE id = %d", set, pick(n.random, n.claims))
}
