//go:build integration

package opensearch

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/opensearch"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func TestOpenSearch(t *testing.T) {
	address := "http://" + servers.For(t, servers.OpenSearch).Addr
	sinktest.Run(t, sinktest.Harness{New: func(t *testing.T, o sink.Options) sinktest.Target {
		o.Spec.URL, o.Spec.Into = address, o.Capture.Name+"-{table}"
		return sinktest.Target{Open: func() (sink.Sink, error) { return opensearch.Open(t.Context(), o) }}
	}})
	for name, test := range map[string]func(*cluster){
		"searches": searches, "changed types": changedTypes, "forgotten deletions": forgottenDeletions,
		"a user's mapping": ownMapping, "many rows": manyRows, "lost answers": lostAnswers,
	} {
		t.Run(name, func(t *testing.T) {
			c := &cluster{T: t, Options: sinktest.Options(t), address: address}
			c.Spec.URL, c.Spec.Into, c.Spec.Tables = address, c.Capture.Name+"-{table}", []string{"trades"}
			test(c)
		})
	}
}

type cluster struct {
	*testing.T
	sink.Options
	address string
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) claim() sink.Copy {
	c.Helper()
	s, err := opensearch.Open(c.Context(), c.Options)
	c.must(err)
	c.Cleanup(s.Close)
	_, err = s.Claim(c.Context())
	c.must(err)
	return s
}

// ask calls a path below the table's index.
func (c *cluster) ask(method, path, body string) gjson.Result {
	c.Helper()
	request, err := http.NewRequest(method, c.address+"/"+c.Spec.PlaceOf("trades")+path, strings.NewReader(body))
	c.must(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	c.must(err)
	text, err := io.ReadAll(response.Body)
	if c.must(errors.Join(err, response.Body.Close())); response.StatusCode/100 != 2 {
		c.Fatalf("%s %s: %s", method, path, text)
	}
	return gjson.ParseBytes(text)
}

func (c *cluster) expect(query string, want int64) {
	c.Helper()
	c.ask("POST", "/_refresh", "")
	if got := c.ask("POST", "/_count", `{"query": `+query+`}`).Get("count").Int(); got != want {
		c.Errorf("%s finds %d documents, and not %d", query, got, want)
	}
}

func schemaOf(columns ...change.Column) *change.Schema {
	return change.NewSchema(change.Schema{Table: "trades", Key: []int{0}, Columns: append([]change.Column{{Name: "id", Kind: change.Integer, Size: 64}}, columns...)})
}

func row(op change.Op, s *change.Schema, values ...string) change.Change {
	return change.Change{Op: op, Schema: s, Origin: "east/pay.trades", Time: 1, Key: change.RowOf(values[0]), After: change.RowOf(values...)}
}

func (c *cluster) apply(s sink.Sink, changes ...change.Change) error {
	return s.Apply(c.Context(), &feed.Batch{Changes: changes, Position: "somewhere"})
}

func searches(c *cluster) {
	s := schemaOf(change.Column{Name: "amount", Kind: change.Decimal, Size: 30, Scale: 2}, change.Column{Name: "local", Kind: change.Timestamp},
		change.Column{Name: "moment", Kind: change.Instant}, change.Column{Name: "memo", Kind: change.Text}, change.Column{Name: "paid", Kind: change.Boolean})
	c.must(c.apply(c.claim(),
		row(change.Insert, s, "9007199254740993", "12345678901234567890.01", "2026-11-30 23:59:59.25", "2026-11-30T23:59:59.000001Z", "Flat white", "true"),
		row(change.Insert, s, "9007199254740992", "12345678901234567890.02", "2026-11-29 00:00:00", "2026-11-29T00:00:00Z", "Tea", "false"),
		row(change.Insert, s, "3", "5.00", "0000-00-00 00:00:00", "infinity", "", "false")))
	for _, query := range []string{
		`{"term": {"id": 9007199254740993}}`, `{"term": {"amount": "12345678901234567890.01"}}`, `{"range": {"amount.approximate": {"lt": 10}}}`,
		`{"range": {"local": {"gte": "2026-11-30"}}}`, `{"range": {"local": {"lt": "2026-11-30"}}}`, `{"range": {"moment": {"gte": "2026-11-30"}}}`,
		`{"match": {"memo": "white"}}`, `{"term": {"memo.keyword": "Tea"}}`, `{"term": {"paid": true}}`, `{"ids": {"values": ["3"]}}`,
	} {
		c.expect(query, 1)
	}
}

func changedTypes(c *cluster) {
	var typed, texts []change.Column
	before, after := []string{"1"}, []string{"2"}
	for kind, value := range map[change.Kind]string{
		change.Boolean: "true", change.Integer: "1", change.Decimal: "1.5", change.Float: "1.5", change.Bytes: "\xff",
		change.Date: "2026-11-30", change.Timestamp: "2026-11-30 00:00:00", change.Instant: "2026-11-30T00:00:00Z", change.Time: "00:00:00",
	} {
		typed, texts = append(typed, change.Column{Name: string(kind), Kind: kind, Size: 64}), append(texts, change.Column{Name: string(kind), Kind: change.Text})
		before, after = append(before, value), append(after, strings.Repeat("no longer that ", 3000))
	}
	c.must(c.apply(c.claim(), row(change.Insert, schemaOf(typed...), before...)))
	c.must(c.apply(c.claim(), row(change.Insert, schemaOf(texts...), after...)))
	c.expect(`{"match_all": {}}`, 2)
}

// forgottenDeletions wakes an old owner after the server has dropped the version of a deleted document.
func forgottenDeletions(c *cluster) {
	s, old := schemaOf(), c.claim()
	c.ask("PUT", "/_settings", `{"index.gc_deletes": "0s"}`)
	c.must(c.apply(old, row(change.Insert, s, "0")))
	c.must(c.apply(c.claim(), row(change.Delete, s, "1"), row(change.Insert, s, "2")))
	c.expect(`{"match_all": {}}`, 2)
	for _, stale := range []change.Change{row(change.Insert, s, "1"), row(change.Delete, s, "2"), {Op: change.Truncate, Schema: s}} {
		if err := c.apply(old, stale); !errors.Is(err, bus.ErrFenced) {
			c.Errorf("the old owner's %v was not fenced: %v", stale.Op, err)
		}
	}
	c.expect(`{"ids": {"values": ["0", "2"]}}`, 2)
	c.expect(`{"match_all": {}}`, 2)
}

func ownMapping(c *cluster) {
	c.ask("PUT", "", `{"mappings": {"properties": {"memo": {"type": "integer"}}}}`)
	s := schemaOf(change.Column{Name: "memo", Kind: change.Text})
	err := c.apply(c.claim(), row(change.Insert, s, "1", "5"), row(change.Insert, s, "2", "five"))
	if _, stopped := errors.AsType[*sink.Stop](err); !stopped || !strings.Contains(err.Error(), "id=2") || !strings.Contains(err.Error(), "memo") {
		c.Fatalf("the refused row is not named: %v", err)
	}
}

func manyRows(c *cluster) {
	const rows = 10_500 // more than one request, page or step of a truncation
	s, owner := schemaOf(change.Column{Name: "raw", Kind: change.Bytes}), c.claim()
	var changes []change.Change
	for n := range rows {
		changes = append(changes, row(change.Insert, s, strconv.Itoa(n), strings.Repeat("x", 300)))
	}
	c.must(c.apply(owner, changes...))
	seen := map[string]bool{}
	note := func(row *change.Change) error {
		seen[string(row.Key)] = true
		return nil
	}
	if c.must(owner.Scan(c.Context(), s, note)); len(seen) != rows {
		c.Errorf("the scan found %d rows", len(seen))
	}
	clear(seen)
	if c.must(owner.(sink.Finder).Find(c.Context(), s, []change.Row{change.RowOf("7"), change.RowOf("-7")}, note)); len(seen) != 1 || !seen[string(change.RowOf("7"))] {
		c.Errorf("found %v", seen)
	}
	c.must(c.apply(owner, change.Change{Op: change.Truncate, Schema: s}, changes[5]))
	c.expect(`{"match_all": {}}`, 1)
}

func lostAnswers(c *cluster) {
	target, err := url.Parse(c.address)
	c.must(err)
	var losing atomic.Bool
	var requests atomic.Int64
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(r *http.Response) error {
		if losing.Load() && requests.Add(1)%2 == 1 {
			r.StatusCode = http.StatusBadGateway
		}
		return nil
	}
	relay := httptest.NewServer(proxy)
	defer relay.Close()
	c.Spec.URL = relay.URL
	s, owner := schemaOf(), c.claim()
	losing.Store(true)
	c.must(c.apply(owner, row(change.Insert, s, "1"), row(change.Insert, s, "2")))
	c.must(c.apply(owner, row(change.Delete, s, "1")))
	c.expect(`{"match_all": {}}`, 1)
}
