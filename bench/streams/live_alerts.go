//go:build integration

package streams

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/internal/watch/status"
)

// The load under which alerts are timed: each step is a transaction of orders, and one of payments for all but the first of them.
const (
	alertWindow  = 2 * time.Second
	alertPace    = 50 * time.Millisecond
	ordersInStep = 100
	// AlertLoad is its changes a second.
	AlertLoad = (2*ordersInStep - 1) * int(time.Second/alertPace)
)

const alertTables = `
CREATE TABLE shop.orders (id bigint PRIMARY KEY, total numeric(12,2)); ALTER TABLE shop.orders REPLICA IDENTITY FULL;
CREATE TABLE shop.payments (id bigint PRIMARY KEY, paid numeric(12,2)); ALTER TABLE shop.payments REPLICA IDENTITY FULL`

const alertFile = `window: %v
sides:
  orders: {from: {table: orders}, time: committed, fields: {id: integer, total: decimal(2)}, amount: total}
  payments: {from: {table: payments}, time: committed, fields: {id: integer, paid: decimal(2)}, amount: paid}
match:
  - where: [orders.id = payments.id, orders.total = payments.paid]
alerts:
  desk: {kind: webhook, url: "%s", secret: ALERT_SECRET, every: 0s}
`

// Alerts returns how long each unpaid order took from just before its commit until a webhook told of it, less the window.
func (b *Bench) Alerts(ctx context.Context, lasting time.Duration) (delays Delays, err error) {
	log.Printf("timing alerts under %d changes a second", AlertLoad)
	s, err := b.newSite(ctx, Postgres, "alerting", alertTables, "orders", "payments")
	if err != nil {
		return nil, err
	}
	defer func() { err = s.close(err) }()
	d := &desk{unpaid: map[string]time.Time{}}
	hook := httptest.NewServer(d)
	defer hook.Close()
	w, err := s.startWatch(ctx, "alerts", fmt.Sprintf(alertFile, alertWindow, hook.URL), "ALERT_SECRET=whsec_YmVuY2htYXJrIGJlbmNobWFyayBiZW5jaG1hcms=")
	if err != nil {
		return nil, err
	}
	defer func() { err = w.Stop(err) }()
	if err := w.await(ctx, "the first round", func(s *status.Status) bool { return time.Since(s.Safe) < 2*time.Second }); err != nil {
		return nil, err
	}
	steps := int(lasting / alertPace)
	err = steadily(ctx, steps, alertPace, func(i int) error {
		first, last := i*ordersInStep, (i+1)*ordersInStep-1
		d.expect(fmt.Sprint("id=", first))
		const insert = "INSERT INTO shop.%s SELECT id, id %% 9000 + 0.25 FROM generate_series(%d, %d) id"
		if _, err := s.db.ExecContext(ctx, fmt.Sprintf(insert, "orders", first, last)); err != nil {
			return err
		}
		_, err := s.db.ExecContext(ctx, fmt.Sprintf(insert, "payments", first+1, last))
		return err
	})
	if err != nil {
		return nil, err
	}
	err = rig.Await(ctx, "an alert of each unpaid order", 100*time.Millisecond, func() (bool, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		delays = slices.Sorted(slices.Values(d.delays))
		return len(delays) == steps, d.wrong
	})
	return delays, err
}

// desk receives alerts.
type desk struct {
	mu     sync.Mutex
	unpaid map[string]time.Time
	delays Delays
	wrong  error
}

func (d *desk) expect(key string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unpaid[key] = time.Now()
}

func (d *desk) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var message struct {
		Findings []struct{ Subject, Key, State string }
	}
	err := json.NewDecoder(r.Body).Decode(&message)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range message.Findings {
		if at, ok := d.unpaid[f.Key]; ok && f.Subject == "orders" && f.State == "open" {
			d.delays = append(d.delays, time.Since(at)-alertWindow)
			delete(d.unpaid, f.Key)
		} else {
			err = fmt.Errorf("wrong result: a false or repeated alarm, %+v", f)
		}
	}
	if err != nil {
		d.wrong = err
	}
}
