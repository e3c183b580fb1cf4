package capture_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/capture"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
)

// The sources lead nowhere, and have no passwords: a subscriber needs neither.
const file = `retention: 36500d
sources:
  east: {connection: east}
  west: {connection: west}
tables:
  orders: public.orders
`

var (
	nine   = time.Date(2026, 11, 30, 9, 0, 0, 0, time.UTC)
	schema = change.NewSchema(change.Schema{Table: "orders", Key: []int{1}, Columns: []change.Column{
		{Name: "amount", Kind: change.Decimal, Scale: 2}, {Name: "id", Kind: change.Integer}, {Name: "note", Kind: change.Text},
	}})
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func published() (path string, cleanUp func()) {
	dir := must(os.MkdirTemp("", "tieout-capture-"))
	path = filepath.Join(dir, "shop.yaml")
	check(os.WriteFile(path, []byte(file), 0o644))
	publish(path, "east", 1, "19.90", -time.Minute)
	publish(path, "west", 2, "0.10", 0)
	publish(path, "east", 3, "7.00", time.Minute)
	return path, func() { check(os.RemoveAll(dir)) }
}

// publish commits an order some time after nine, with its entry in the index and a safe point.
func publish(path, source string, id int, amount string, after time.Duration) {
	ctx, at := context.Background(), nine.Add(after).UnixMicro()
	b := must(transport.Open(ctx, new(connect.Resolver), must(spec.Load(path))))
	defer b.Close()
	check(errors.Join(b.Prepare(ctx, "orders", 1), b.Prepare(ctx, index.Stream("orders"), 1)))
	c := &change.Change{
		Op: change.Insert, Schema: schema, Origin: source + "/public.orders", Time: at, Committed: at - 1, Txn: "7", Position: "0/1",
		Key: change.RowOf(strconv.Itoa(id)), After: change.AppendNull(change.RowOf(amount, strconv.Itoa(id))),
	}
	stored, recorder := c.AppendStored(nil), index.Recorder{Slice: 10 * time.Minute}
	recorder.Add(c, stored)
	check(must(b.Claim(ctx, source)).Commit(ctx, &bus.Batch{
		Records: recorder.Drain([]bus.Record{{Stream: "orders", Time: at, Value: stored}}),
		Safe:    map[string]int64{"orders": at, index.Stream("orders"): at}, Notes: map[string][]byte{schema.ID().Note(): schema.Stored()},
	}))
}

func open(t *testing.T) (*capture.Client, string) {
	path, cleanUp := published()
	t.Cleanup(cleanUp)
	client := must(capture.Open(t.Context(), path, capture.Options{}))
	t.Cleanup(client.Close)
	return client, path
}

// through returns the changes up to a safe point.
func through(t *testing.T, s *capture.Subscription, after time.Duration) (changes []capture.Change) {
	for {
		b := must(s.Next(t.Context()))
		if changes = append(changes, b.Changes...); !b.Safe["orders"].Before(nine.Add(after)) {
			return changes
		}
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhereASubscriptionStarts(t *testing.T) {
	client, path := open(t)
	first := must(client.Subscribe(t.Context(), capture.Start{}))
	through(t, first, time.Minute)
	subscriptions := map[*capture.Subscription]string{}
	for want, starts := range map[string][]capture.Start{
		"1234": {{}, {Since: time.Unix(-1, 0)}},
		"234":  {{Since: nine}},
		"34":   {{Since: nine.Add(time.Nanosecond)}},
		"4":    {{Latest: true}, {Position: first.Position()}},
	} {
		for _, start := range starts {
			subscriptions[must(client.Subscribe(t.Context(), start))] = want
		}
	}
	publish(path, "west", 4, "1.00", time.Hour)
	for s, want := range subscriptions {
		got := ""
		for _, c := range through(t, s, time.Hour) {
			id, _ := c.Key().Get("id")
			got += id.Text
		}
		equal(t, got, want)
	}
}

func TestWhatAChangeHolds(t *testing.T) {
	client, _ := open(t)
	c := through(t, must(client.Subscribe(t.Context(), capture.Start{Since: nine})), 0)[0]
	equal(t, []any{c.ID(), c.Table(), c.Op(), c.Time(), c.Committed(), c.Transaction(), c.LogPosition(), c.Origins() == nil},
		[]any{"west:1796029200000000:0", "orders", capture.Insert, nine, nine.Add(-time.Microsecond), "7", "0/1", true})
	id := capture.Value{Column: "id", Kind: "integer", Text: "2"}
	equal(t, slices.Collect(c.Key().Values()), []capture.Value{id})
	equal(t, slices.Collect(c.After().Values()), []capture.Value{{Column: "amount", Kind: "decimal", Text: "0.10"}, id, {Column: "note", Kind: "text", Null: true}})
	_, had := c.Before().Get("id")
	equal(t, had, false)
	var printed struct{ After json.RawMessage }
	check(json.Unmarshal(must(json.Marshal(c)), &printed))
	equal(t, string(printed.After), `{"amount":"0.10","id":2,"note":null}`)
}

func TestTheIndexAgreesWithWhatWasDelivered(t *testing.T) {
	client, path := open(t)
	changes := through(t, must(client.Subscribe(t.Context(), capture.Start{})), time.Minute)

	c, r := must(spec.Load(path)), new(connect.Resolver)
	b := must(transport.Open(t.Context(), r, c))
	defer b.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	filed := make(chan error)
	go func() { filed <- index.File(ctx, r, c, b) }()
	defer func() {
		stop()
		if err := <-filed; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	var found []capture.Slice
	for poll := time.Tick(5 * time.Millisecond); len(found) < 2 && ctx.Err() == nil; <-poll {
		found, _ = client.Slices(ctx, capture.Range{Table: "orders"}, 0) // it fails until there is an index
	}

	early, late := capture.Range{Table: "orders", From: nine.Add(-10 * time.Minute), To: nine}, capture.Range{Table: "orders", From: nine, To: nine.Add(10 * time.Minute)}
	equal(t, found, []capture.Slice{
		{Range: early, Count: 1, Checksum: changes[0].Checksum(), Complete: true},
		{Range: late, Count: 2, Checksum: changes[1].Checksum() + changes[2].Checksum()},
	})
	var entries []capture.Entry
	check(client.Entries(ctx, early, func(e capture.Entry) error {
		entries = append(entries, e)
		return nil
	}))
	equal(t, entries, []capture.Entry{{ID: changes[0].ID(), Op: capture.Insert, Time: changes[0].Time(), Key: []string{"1"}, Checksum: changes[0].Checksum()}})
}

func TestRefusals(t *testing.T) {
	client, path := open(t)
	_, err := client.Subscribe(t.Context(), capture.Start{Tables: []string{"order"}})
	if e, ok := errors.AsType[*tieout.Error](err); !ok || e.Mend != `did you mean "orders"?` {
		t.Errorf("a wrong table gave %v", err)
	}
	if _, err := client.Subscribe(t.Context(), capture.Start{Position: "nonsense"}); err == nil {
		t.Error("a wrong position was taken")
	}
	_, err = capture.Open(t.Context(), path, capture.Options{Resolver: &tieout.Resolver{Allow: func(tieout.Access) error { return errors.New("no") }}})
	equal(t, errors.Is(err, tieout.ErrRefused), true)
}
