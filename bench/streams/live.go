//go:build integration

package streams

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/status"
)

// site is a database with the schema shop, and a capture of it into Kafka.
type site struct {
	*Bench
	name    string
	server  *servers.Server
	db      *sql.DB
	capture *rig.Service
	env     []string
}

// newSite runs a script that makes some tables, and returns once their capture has begun.
func (b *Bench) newSite(ctx context.Context, from Database, name, script string, tables ...string) (s *site, err error) {
	s = &site{Bench: b, name: name}
	if s.server, err = servers.Start(from.server); err != nil {
		return nil, err
	}
	s.env = []string{"SHOP=" + from.url(s.server)}
	text := fmt.Sprintf("kafka: kafka://%s\nsources:\n  shop: {connection: shop}\ntables:\n", b.kafka.Addr)
	for _, table := range tables {
		text += fmt.Sprintf("  %s: shop.%[1]s\n", table)
	}
	if s.db, err = from.open(s.server); err == nil {
		_, err = s.db.ExecContext(ctx, "CREATE SCHEMA shop;"+script)
	}
	if err == nil {
		s.capture, err = rig.NewService(b.Program, "capture", b.Dir, name, text, s.env...)
	}
	if err == nil {
		err = s.startCapture(ctx)
	}
	if err != nil {
		return nil, s.close(err)
	}
	return s, nil
}

func (s *site) startCapture(ctx context.Context) error {
	if err := s.capture.Start(ctx); err != nil {
		return err
	}
	return s.awaitCapture(ctx, time.Now())
}

// awaitCapture returns once every table is safe through a time.
func (s *site) awaitCapture(ctx context.Context, through time.Time) error {
	return rig.Await(ctx, "the capture's safe points", 500*time.Millisecond, func() (bool, error) {
		var now struct{ Tables []struct{ Safe time.Time } }
		_ = json.Unmarshal(s.capture.Ask(ctx, "status", "--json"), &now) // it has nothing to say at first
		behind := slices.ContainsFunc(now.Tables, func(t struct{ Safe time.Time }) bool { return t.Safe.Before(through) })
		return len(now.Tables) > 0 && !behind, s.capture.Ended()
	})
}

func (s *site) close(err error) error {
	if s.capture != nil {
		err = s.capture.Stop(err)
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	s.server.Stop()
	return err
}

// watch is a running one.
type watch struct {
	*rig.Service
	url string
}

// startWatch returns once the watch listens.
func (s *site) startWatch(ctx context.Context, name, text string, env ...string) (*watch, error) {
	port, err := servers.FreePort()
	if err != nil {
		return nil, err
	}
	w := &watch{url: "http://127.0.0.1:" + strconv.Itoa(port)}
	if w.Service, err = rig.NewService(s.Program, "watch", s.Dir, name, fmt.Sprintf("capture: %s.yaml\nlisten: %d\n%s", s.name, port, text), s.env...); err != nil {
		return nil, err
	}
	w.Env = append(w.Env, env...)
	if err := w.Start(ctx); err != nil {
		return nil, err
	}
	if err := w.await(ctx, "the watch to listen", func(*status.Status) bool { return true }); err != nil {
		return nil, w.Stop(err)
	}
	return w, nil
}

func (w *watch) await(ctx context.Context, what string, done func(*status.Status) bool) error {
	return rig.Await(ctx, what, 50*time.Millisecond, func() (bool, error) {
		var now status.Status
		return w.get(ctx, "/status", &now) == nil && done(&now), w.Ended()
	})
}

// get reads the JSON of an answer, whatever its status.
func (w *watch) get(ctx context.Context, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.url+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return errors.Join(json.NewDecoder(response.Body).Decode(answer), response.Body.Close())
}

// Delays are in order.
type Delays []time.Duration

// At returns a percentile.
func (d Delays) At(percent int) time.Duration { return d[(len(d)-1)*percent/100] }

// steadily calls step at a pace, and fails if it cannot keep that, since a lighter load would flatter the result.
func steadily(ctx context.Context, steps int, pace time.Duration, step func(i int) error) error {
	began := time.Now()
	for i := range steps {
		select {
		case <-time.After(time.Until(began.Add(time.Duration(i) * pace))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := step(i); err != nil {
			return err
		}
	}
	if took, due := time.Since(began), time.Duration(steps)*pace; took > due*5/4 {
		return fmt.Errorf("the load took %v to write, and not %v", took, due)
	}
	return nil
}
