package push

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/metric/follow"
)

// Clients come and go between two processes, one of which remembers little, while rounds are whole or not.
func TestClientsSeeOnlySafePoints(t *testing.T) {
	s := newStage(t)
	s.round(true, many(10, "1"))
	processes := []*process{s.start(), s.start(func(l *limits) { l.events = 8 })}
	var end atomic.Int64
	var clients sync.WaitGroup
	for seed := range uint64(6) {
		clients.Go(func() {
			random, c := rand.New(rand.NewPCG(seed, 1)), copyAt()
			for was := c.Through; !t.Failed() && (end.Load() == 0 || c.Through.UnixMicro() < end.Load()); was = c.Through {
				c.URLs = []string{processes[random.IntN(2)].url}
				if s.reach(c, 0); c.Through.Before(was) {
					t.Errorf("a client went back from %v to %v", was, c.Through)
				}
			}
		})
	}
	random := rand.New(rand.NewPCG(7, 1))
	for range 150 {
		set := map[string]string{}
		for range random.IntN(5) {
			set[fmt.Sprint("b", random.IntN(12))] = []string{"", "1", "2", "3"}[random.IntN(4)]
		}
		s.round(random.IntN(3) > 0, set)
	}
	end.Store(s.round(true, nil))
	clients.Wait()
}

func TestResume(t *testing.T) {
	s := newStage(t)
	first := s.start()
	c := copyAt(first)
	s.reach(c, s.round(true, many(50, "1")))
	missed := func(when string, rows, removed int) {
		t.Helper()
		var got [2]int
		for _, m := range s.reach(c, s.round(true, nil)) {
			got[0], got[1] = got[0]+len(m.Rows), got[1]+len(m.Removed)
		}
		if got != [2]int{rows, removed} {
			t.Fatalf("%s, the client was sent %d rows and %d removals", when, got[0], got[1])
		}
	}
	s.round(true, map[string]string{"b1": "2", "b2": ""})
	missed("after a drop", 1, 1)

	first.stop()
	s.round(true, map[string]string{"b1": "3", "b3": "", "b4": "9"})
	s.round(true, map[string]string{"b1": "4", "b4": "1", "new": "1"})
	second := s.start()
	c.URLs = append(c.URLs, second.url)
	missed("after a restart", 2, 1)

	second.stop()
	s.commit(true, func(*bus.Batch) { s.now += time.Hour.Microseconds() })
	third := s.start()
	c.URLs = []string{third.url}
	missed("after an hour without changes", 0, 0)

	third.stop()
	s.round(true, map[string]string{"b1": "5"})
	s.commit(true, func(*bus.Batch) { s.now += time.Hour.Microseconds() })
	c.URLs = []string{s.start(func(l *limits) { l.patience = 200 * time.Millisecond }).url}
	missed("after a change an hour ago", 49, 0)

	for _, c.Resume = range []string{"sales.1.zz.1", "sales.2.1.1", "other.1.1.1", "sales.1.-5.1", "sales.1.7fffffffffffffff.1"} {
		missed("with the token "+c.Resume, 49, 0)
	}
}

func TestAMetricThatIsMadeAnew(t *testing.T) {
	s := newStage(t)
	c := copyAt(s.start())
	s.reach(c, s.round(true, many(5, "1")))
	s.commit(false, func(b *bus.Batch) {
		s.schema = jobtest.Table("sales", "town text", "n integer", "_group text key")
		s.add(b, change.Truncate, "", "", "")
		clear(s.rows)
	})
	if s.reach(c, s.round(true, many(2, "7"))); c.Columns[0].Name != "town" || len(c.Rows) != 2 {
		t.Fatal(c)
	}
}

func get(s *stage, url string) (int, http.Header, string) {
	answer := must(http.DefaultClient.Do(must(http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil))))
	defer answer.Body.Close() //nolint:errcheck // it has been read
	return answer.StatusCode, answer.Header, string(must(io.ReadAll(answer.Body)))
}

func TestRoutes(t *testing.T) {
	s := newStage(t)
	s.round(true, map[string]string{`<b>"`: "9007199254740991", "wide": "-9007199254740992"})
	p := s.start()
	for _, c := range []struct {
		path   string
		status int
		has    string
	}{
		{"/live/metrics/Sales", 200, `"rows":[{"branch":"<b>\"","n":9007199254740991,"_group":"<b>\""},{"branch":"wide","n":"-9007199254740992","_group":"wide"}]}`},
		{"/live/metrics", 200, `{"name":"n","kind":"integer","role":"total"},{"name":"_group","kind":"text","role":"key"}],"groups":2`},
		{"/live/metrics?metric=sales", 200, `"quarantined":3`},
		{"/live/metrics/sale", 404, "sales"},
		{"/live/metrics?metric=none", 404, "the metrics are sales"},
		{"/", 200, "<title>"},
		{"/live/card.js", 200, "class Card"},
	} {
		status, header, body := get(s, p.url+c.path)
		if status != c.status || !strings.Contains(body, c.has) || header.Get("Content-Security-Policy") == "" {
			t.Errorf("%s answers %d %.400s", c.path, status, body)
		}
	}
	_, answer, err := websocket.Dial(s.ctx, p.url+"/live/metrics", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://other.example"}}})
	if err == nil || answer.StatusCode != http.StatusForbidden {
		t.Errorf("a page of another origin is answered with %v", err)
	}
	if err := (&follow.Copy{Metric: "none", URLs: []string{p.url}}).Follow(s.ctx, nil); !errors.Is(err, follow.ErrRefused) {
		t.Errorf("following no metric ends with %v", err)
	}
}

func TestAClientThatReadsNothingIsDropped(t *testing.T) {
	s := newStage(t)
	p := s.start(func(l *limits) { l.clients, l.pingEvery, l.patience = 2, 0, 300*time.Millisecond })
	deaf, _, err := websocket.Dial(s.ctx, p.url+"/live/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer deaf.CloseNow() //nolint:errcheck // it has been dropped
	s.reach(copyAt(p), s.round(true, many(500, "1")))
	for range 2 { // both seats come free
		select {
		case p.seats <- struct{}{}:
			defer func() { <-p.seats }()
		case <-s.ctx.Done():
			t.Fatal("the client is still there")
		}
	}
	if status, header, body := get(s, p.url+"/live/metrics"); status != http.StatusServiceUnavailable || header.Get("Retry-After") == "" {
		t.Fatalf("past the limit of clients, the answer is %d %s", status, body)
	}
}

func TestTheOldestWriteMakesRoom(t *testing.T) {
	fs := flights{most: 25}
	old, newer := &message{body: make([]byte, 10)}, &message{body: make([]byte, 10)}
	ended := make(chan *message)
	ctx, cancel := context.WithCancel(t.Context())
	for _, m := range []*message{old, old, newer} {
		began := make(chan struct{})
		go func() {
			_ = fs.write(ctx, m, time.Hour, func(ctx context.Context) error { close(began); <-ctx.Done(); return nil })
			ended <- m
		}()
		<-began
	}
	if err := fs.write(ctx, &message{body: make([]byte, 10)}, time.Hour, context.Context.Err); err != nil || <-ended != old || <-ended != old || fs.bytes != 10 {
		t.Fatalf("%v, with %d bytes in flight", err, fs.bytes)
	}
	if cancel(); <-ended != newer || fs.bytes != 0 || len(fs.of) != 0 {
		t.Fatalf("%d bytes are left in flight", fs.bytes)
	}
}

func TestMessagesAreShared(t *testing.T) {
	s := newStage(t)
	p := s.start()
	c, v := copyAt(p), p.views[0]
	s.reach(c, s.round(true, many(8000, "1")))
	first := v.next(token{}, true)
	s.reach(c, s.round(true, many(1, "2")))
	if a, b := v.next(first.to, false), v.next(first.to, false); a != b || len(a.body) > 300 {
		t.Errorf("two clients at one place are sent %.400s and %.400s", a.body, b.body)
	}
	v.mu.Lock()
	v.cache.snapshot = first // whether or not it has aged meanwhile
	v.mu.Unlock()
	if v.next(token{}, false) != first || v.next(token{}, true).to == first.to {
		t.Error("a recent snapshot should serve a socket, and not a plain request")
	}
}

func TestAMetricThatIsTooLargeWaitsUntilItShrinks(t *testing.T) {
	s := newStage(t)
	c := copyAt(s.start(func(l *limits) { l.tableBytes, l.patience = 100*rowOverhead, 100*time.Millisecond }))
	s.round(true, many(200, "1"))
	if err := c.Follow(s.ctx, func(m *follow.Message) bool { return !strings.Contains(m.Why, "200 groups") }); err != nil {
		t.Fatal(err)
	}
	if s.reach(c, s.round(true, many(190, ""))); len(c.Rows) != 10 {
		t.Fatal(c)
	}
}
