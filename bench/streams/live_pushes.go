//go:build integration

package streams

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/watch/metric/follow"
)

// The load under which pushes are timed: each step is a transaction of premiums, for policies all over the table.
const (
	pushPace       = 20 * time.Millisecond
	premiumsInStep = 40
	// PushLoad is its changes a second.
	PushLoad = premiumsInStep * int(time.Second/pushPace)
	// Policies is the rows of the wide table, and Branches those of the metric.
	Policies = 50_000
	Branches = 20
)

const pushTables = `
CREATE TABLE shop.branch (id int PRIMARY KEY, name text); ALTER TABLE shop.branch REPLICA IDENTITY FULL;
CREATE TABLE shop.agent (id int PRIMARY KEY, name text, branch_id int); ALTER TABLE shop.agent REPLICA IDENTITY FULL;
CREATE TABLE shop.policy (id bigint PRIMARY KEY, holder text, agent_id int, insured numeric(14,2)); ALTER TABLE shop.policy REPLICA IDENTITY FULL;
CREATE TABLE shop.premium (id bigint PRIMARY KEY, policy_id bigint, amount numeric(12,2)); ALTER TABLE shop.premium REPLICA IDENTITY FULL;
INSERT INTO shop.branch SELECT id, 'branch ' || id FROM generate_series(0, %d - 1) id;
INSERT INTO shop.agent SELECT id, 'agent ' || id, id %% %[1]d FROM generate_series(0, 999) id;
INSERT INTO shop.policy SELECT id, md5(id::text), id %% 1000, id * 10 FROM generate_series(0, %d - 1) id`

const pushFile = `wide:
  policies:
    from: policy
    children:
      premiums: {table: premium, on: policy_id, aggregates: {count: count(*), paid: sum(amount)}}
    lookups: {agent: agent_id, branch: agent.branch_id}
metrics:
  by_branch: select branch_name, count(*) as policies, sum(premiums_count) as premiums, sum(premiums_paid) as paid from policies group by branch_name
`

// Pushes returns, for each transaction and each client, how long it took from just before the commit until the client had a
// metric of the wide table that counts it.
func (b *Bench) Pushes(ctx context.Context, clients int, lasting time.Duration) (delays Delays, err error) {
	log.Printf("timing pushes to %d clients under %d changes a second", clients, PushLoad)
	s, err := b.newSite(ctx, Postgres, "pushing", fmt.Sprintf(pushTables, Branches, Policies), "branch", "agent", "policy", "premium")
	if err != nil {
		return nil, err
	}
	defer func() { err = s.close(err) }()
	w, err := s.startWatch(ctx, "pushes", pushFile)
	if err != nil {
		return nil, err
	}
	defer func() { err = w.Stop(err) }()
	ctx, cancel := context.WithTimeoutCause(ctx, lasting+2*time.Minute, errors.New("some clients were not pushed every change"))
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	commits, each := make([]atomic.Int64, lasting/pushPace), make([]Delays, clients)
	var connected sync.WaitGroup
	for i := range each {
		connected.Add(1)
		group.Go(func() (err error) {
			ready := sync.OnceFunc(connected.Done)
			defer ready()
			each[i], err = followPremiums(ctx, w.url, commits, ready)
			return err
		})
	}
	connected.Wait()
	group.Go(func() error {
		return steadily(ctx, len(commits), pushPace, func(i int) error {
			commits[i].Store(time.Now().UnixNano())
			_, err := s.db.ExecContext(ctx, fmt.Sprintf("INSERT INTO shop.premium SELECT id, id * 7919 %% %d, id %% 900 + 0.5 FROM generate_series(%d::bigint, %d) id",
				Policies, i*premiumsInStep, (i+1)*premiumsInStep-1))
			return err
		})
	})
	err = group.Wait()
	return slices.Sorted(slices.Values(slices.Concat(each...))), err
}

func followPremiums(ctx context.Context, url string, commits []atomic.Int64, ready func()) (delays Delays, err error) {
	client, byBranch := follow.Copy{Metric: "by_branch", URLs: []string{url}}, map[string]int{}
	failed := client.Follow(ctx, func(m *follow.Message) bool {
		now, premiums := time.Now(), 0
		for _, row := range m.Rows {
			values, bad := row.Values()
			if err = bad; err == nil {
				byBranch[row.Key()], err = strconv.Atoi(values["premiums"])
			}
			if err != nil {
				return false
			}
		}
		if len(byBranch) == Branches {
			ready()
		}
		for _, n := range byBranch {
			premiums += n
		}
		if premiums%premiumsInStep != 0 || premiums > len(commits)*premiumsInStep {
			err = fmt.Errorf("wrong result: a client was shown %d premiums, which no transaction left", premiums)
			return false
		}
		for len(delays) < premiums/premiumsInStep {
			delays = append(delays, now.Sub(time.Unix(0, commits[len(delays)].Load())))
		}
		return len(delays) < len(commits)
	})
	return delays, errors.Join(err, failed)
}
