//go:build integration

package capturing

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/drill/readback"
)

// receiver takes webhooks as a careful user would: it passes over an id that it has had.
type receiver struct {
	fail func(error)

	mu                sync.Mutex
	byTable           map[string][]event
	ids               map[string]bool
	safe              map[string]time.Time
	requests, repeats int
}

func newReceiver(fail func(error)) *receiver {
	return &receiver{fail: fail, byTable: map[string][]event{}, ids: map[string]bool{}, safe: map[string]time.Time{}}
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	// Now and then it is busy. A body is cut short if its sender is killed.
	if r.requests++; err != nil || r.requests%200 == 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	delivery := gjson.ParseBytes(body)
	for _, c := range delivery.Get("changes").Array() {
		id, table := c.Get("id").Str, c.Get("table").Str
		if r.ids[id] {
			r.repeats++
			continue
		}
		if !c.Get("time").Time().After(r.safe[table]) {
			r.fail(fmt.Errorf("the webhook got a new change behind the safe point %v: %.1500s", r.safe[table], c.Raw))
		}
		r.ids[id] = true
		r.byTable[table] = append(r.byTable[table], event{id, identity(c.Get("namespace").Str, c.Get("key.id").Raw), objectValues(c.Get("after"))})
	}
	for table, safe := range delivery.Get("safe").Map() {
		if safe.Time().After(r.safe[table]) {
			r.safe[table] = safe.Time()
		}
	}
}

func (r *receiver) events(_ context.Context, table string) ([]event, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.byTable[table]), nil
}

func (r *receiver) repeated() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.repeats
}

// objectValues returns nil for what is no JSON object. It keeps a number's own digits.
func objectValues(object gjson.Result) readback.Row {
	if !object.IsObject() {
		return nil
	}
	row := readback.Row{}
	for name, v := range object.Map() {
		switch v.Type {
		case gjson.String:
			row[name] = v.Str
		case gjson.Number:
			row[name] = v.Raw
		default:
		}
	}
	return row
}
