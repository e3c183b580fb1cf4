//go:build integration

package watching

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"sync"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
	"github.com/tieout/tieout/internal/watch/metric/follow"
)

// metric is a statement that the watch and PostgreSQL both run, and the columns that tell its rows apart.
type metric struct {
	name, sql string
	key       []string
}

var (
	bookMetric  = metric{"book", "select count(*) as policies, sum(premium) as premium, sum(reserve) as reserve, count(distinct agent_name) as agents from policies", nil}
	salesMetric = metric{"sales", "select issued_on, branch_name, count(*) as policies, sum(reserve) as reserve, round(avg(premium), 2) as average, max(riders_dearest) as dearest, " +
		"sum(claims_paid) filter (where status = 'active') as claimed from policies group by issued_on, branch_name", []string{"issued_on", "branch_name"}}
)

// wholeness gives a 0 in each column but the first, whenever the warehouse holds only whole transactions and all its tables are of one moment.
const wholeness = `select (select safe_point from tieout_loads where warehouse = 'dwh') as moment,
	(select coalesce(sum(reserve), 0) from policies) as reserves,
	(select count(*) from policies where rider_total <> riders_premium) as policies_that_differ_from_their_riders,
	(select count(*) from (select from policies group by agent_id having count(distinct (agent_name, branch_name)) > 1) x) as agents_half_changed,
	(select coalesce(sum(premium), 0) from policies) - (select coalesce(sum(premium), 0) from book) as premium_less_the_book,
	(select count(*) from policies) - (select coalesce(sum(policies), 0) from sales) as policies_less_the_sales`

// auditor reads the warehouse throughout.
type auditor struct {
	mu             sync.Mutex
	moment         time.Time
	looks, moments int
}

// run passes over a look that fails, as when the warehouse is away. Whoever waits for a later moment notices if all do.
func (a *auditor) run(ctx context.Context, e *estate) error {
	for fleet.Pause(ctx, 200*time.Millisecond) == nil {
		if rows, err := readback.Query(ctx, e.warehouse, wholeness); err == nil && rows[0]["moment"] != "" {
			if err := a.judge(rows[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *auditor) judge(row readback.Row) error {
	moment, err := time.Parse(time.RFC3339Nano, row["moment"])
	for column, value := range row {
		if column != "moment" && plain(value) != "0" {
			return fmt.Errorf("a reader of the warehouse saw half a transaction: %v", row)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if moment.Before(a.moment) {
		return errors.Join(fmt.Errorf("the warehouse went back from %v to %v", a.moment, moment), err)
	}
	if a.looks++; moment.After(a.moment) {
		a.moment, a.moments = moment, a.moments+1
	}
	return nil
}

func (a *auditor) reached(moment time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.moment.Before(moment) {
		return fmt.Errorf("the warehouse is still at %v", a.moment)
	}
	return nil
}

// client follows a metric over the WebSocket, from whichever process answers.
type client struct {
	metric
	mu                               sync.Mutex
	rows                             []readback.Row
	through                          time.Time
	messages, connections, snapshots int
}

func (c *client) run(ctx context.Context, urls []string) (wrong error) {
	held := &follow.Copy{Metric: c.name, URLs: urls}
	err := held.Follow(ctx, func(m *follow.Message) bool {
		if m.Type != "waiting" {
			wrong = c.judge(held)
		}
		return wrong == nil
	})
	return errors.Join(wrong, err)
}

func (c *client) judge(held *follow.Copy) error {
	var rows []readback.Row
	var reserves, reserve big.Rat
	for _, r := range held.Rows {
		row, err := r.Values()
		if err != nil {
			return err
		}
		if _, is := reserve.SetString(row["reserve"]); is {
			reserves.Add(&reserves, &reserve)
		}
		rows = append(rows, row)
	}
	if reserves.Sign() != 0 {
		return fmt.Errorf("a client of %s saw half a transaction at %v: the reserves add up to %s", c.name, held.Through, reserves.FloatString(2))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rows, c.through, c.messages, c.connections, c.snapshots = rows, held.Through, c.messages+1, held.Connections, held.Snapshots
	return nil
}

// at returns the rows once they are those of a moment or later.
func (c *client) at(moment time.Time) ([]readback.Row, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.through.Before(moment) {
		return nil, fmt.Errorf("the client of %s is still at %v", c.name, c.through)
	}
	return c.rows, nil
}
