package opensearch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

var trades = change.NewSchema(change.Schema{Table: "trades", Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Text}, {Name: "_a.b", Kind: change.Decimal}}})

func insert(id, amount string) change.Change {
	return change.Change{Op: change.Insert, Schema: trades, Origin: "east/a.b", Key: change.RowOf(id), After: change.RowOf(id, amount)}
}

// bulks writes changes to a server that gives each bulk request the next statuses, and returns the ids of each.
func bulks(t *testing.T, statuses [][]int, changes ...change.Change) (sent []string, err error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var ids, items []string
		if user, password, _ := r.BasicAuth(); user != "clerk" || password != "s3cret" {
			t.Errorf("%s signed in with %s", user, password)
		}
		if r.URL.Path == "/search/_bulk" {
			for _, status := range statuses[len(sent)] {
				item := fmt.Sprintf(`{"index":{"status":%d,"error":{"type":"trouble","reason":"says s3cret"}}}`, status)
				if status == http.StatusOK {
					item = `{"index":{"status":200}}`
				}
				items = append(items, item)
			}
			for _, id := range gjson.GetBytes(body, "..#.index._id").Array() {
				ids = append(ids, id.Str)
			}
			sent = append(sent, strings.Join(ids, " "))
		}
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(items, ","))
	}))
	defer server.Close()
	o := sinktest.Options(t)
	o.Spec.URL = strings.Replace(server.URL, "//", "//clerk:s3cret@", 1) + "/search/"
	s, err := Open(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.(*search).mapped["trades"] = map[string]bool{}
	err = s.(*search).write(t.Context(), changes)
	return sent, err
}

func TestOnlyWhatWasTurnedAwayIsSentAgain(t *testing.T) {
	sent, err := bulks(t, [][]int{{429, 200, 503}, {200, 200}}, insert("a", "1"), insert("c", "1"), insert("b", "1"), insert("a", "2"))
	if err != nil || !slices.Equal(sent, []string{"a b c", "a c"}) {
		t.Errorf("%q: %v", sent, err)
	}
}

func TestEachItemIsChecked(t *testing.T) {
	_, err := bulks(t, [][]int{{200, 400}}, insert("b", "1"), insert("a", "1"))
	if _, stopped := errors.AsType[*sink.Stop](err); !stopped || !strings.Contains(err.Error(), `id="b"`) || strings.Contains(err.Error(), "s3cret") {
		t.Error(err)
	}
	if _, err := bulks(t, [][]int{{200}}, insert("b", "1"), insert("a", "1")); err == nil || !strings.Contains(err.Error(), "1 of 2") {
		t.Error(err)
	}
}

func TestIDs(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("k", longestID)
	for _, key := range []string{"", "%null", ":", "%3A", long, long + "1", long + "2", strings.Repeat(":", 200)} {
		id := string(appendID(nil, new(insert(key, "1"))))
		if id == "" || len(id) > longestID || seen[id] {
			t.Errorf("the key %q has the id %q", key, id)
		}
		seen[id] = true
	}
	s := change.NewSchema(change.Schema{Namespaced: true, Key: []int{0, 1}, Columns: []change.Column{{Kind: change.Decimal}, {Kind: change.Bytes}}})
	if id := appendID(nil, &change.Change{Schema: s, Namespace: "a:b", Key: change.RowOf("10.500", "\xff")}); string(id) != "a%3Ab:10.5:ff" {
		t.Errorf("%s", id)
	}
}

func TestADocumentReadsBackExactly(t *testing.T) {
	c := insert("a", "12345678901234567890.10")
	document := string((&shape{columns: fieldsOf(trades)}).appendDocument(nil, &c))
	if document != `{"id":"a","%5Fa%2Eb":"12345678901234567890.10","_tieout":{"origin":"east/a.b"}}` {
		t.Error(document)
	}
	if row := newReader(trades).rowOf(gjson.Parse(document)); !slices.Equal(row.After, c.After) || !slices.Equal(row.Key, c.Key) {
		t.Errorf("%q", row.After)
	}
}

func TestAnIndexNameThatMatchesOthersIsRefused(t *testing.T) {
	for _, into := range []string{"{table}*", "a,{table}", "_all", "Pay-{table}", stateIndex} {
		o := sinktest.Options(t)
		o.Spec.Into = into
		if _, err := Open(t.Context(), o); err == nil || !strings.Contains(err.Error(), "cannot have an index named") {
			t.Errorf("%s: %v", into, err)
		}
	}
}
