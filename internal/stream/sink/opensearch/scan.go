package opensearch

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

const pageRows = 1000

// Scan uses a scroll, the one way to page that OpenSearch and Elasticsearch spell alike.
func (s *search) Scan(ctx context.Context, schema *change.Schema, visit func(*change.Change) error) error {
	const keepAlive = "10m"
	path := s.indexPath(schema.Table)
	if _, err := s.whole(s.call(ctx, http.MethodPost, path+"/_refresh", nil, nil)); refusedWith(err, http.StatusNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	page, err := s.whole(s.call(ctx, http.MethodPost, path+"/_search", url.Values{"scroll": {keepAlive}},
		object{"size": pageRows, "sort": []string{"_doc"}, "track_total_hits": true}))
	total, scroll := page.Get("hits.total.value").Int(), page.Get("_scroll_id").Str
	defer func() { s.release(ctx, scroll) }()
	r, seen := newReader(schema), int64(0)
	for err == nil {
		hits := page.Get("hits.hits").Array()
		for _, hit := range hits {
			if err := visit(r.rowOf(hit.Get("_source"))); err != nil {
				return err
			}
		}
		if seen += int64(len(hits)); len(hits) == 0 || seen == total {
			break
		}
		if page, err = s.whole(s.call(ctx, http.MethodPost, "/_search/scroll", nil, object{"scroll": keepAlive, "scroll_id": scroll})); err == nil {
			scroll = page.Get("_scroll_id").Str
		}
	}
	if err == nil && seen != total { // a page whose answer was lost is not given again
		err = s.fault(fmt.Sprintf("the scan of %s gave %d of %d documents", schema.Table, seen, total), "try again")
	}
	return err
}

func (s *search) release(ctx context.Context, scroll string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if scroll != "" {
		_, _ = s.call(ctx, http.MethodDelete, "/_search/scroll", nil, object{"scroll_id": scroll}) // else it runs out by itself
	}
}

func (s *search) Find(ctx context.Context, schema *change.Schema, identities []change.Row, visit func(*change.Change) error) error {
	r := newReader(schema)
	for some := range slices.Chunk(identities, pageRows) {
		ids := make([]string, len(some))
		for i, identity := range some {
			ids[i] = string(appendID(nil, new(sink.Identified(schema, identity))))
		}
		answer, err := s.call(ctx, http.MethodPost, s.indexPath(schema.Table)+"/_mget", nil, object{"ids": ids})
		if err != nil {
			return err
		}
		for _, document := range answer.Get("docs").Array() {
			if reason := document.Get("error"); reason.Exists() && reason.Get("type").Str != "index_not_found_exception" {
				return s.fault(wordsOf(reason), "check the cluster's health")
			}
			if document.Get("found").Bool() {
				if err := visit(r.rowOf(document.Get("_source"))); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// reader makes rows of documents.
type reader struct {
	change.Change
	places map[string]int
	values []gjson.Result
}

func newReader(schema *change.Schema) *reader {
	r := &reader{Change: change.Change{Op: change.Read, Schema: schema}, places: map[string]int{}, values: make([]gjson.Result, len(schema.Columns))}
	for i, field := range fieldsOf(schema) {
		r.places[field.Name] = i
	}
	return r
}

func (r *reader) rowOf(document gjson.Result) *change.Change {
	clear(r.values)
	r.Namespace, r.Origin, r.After = "", "", r.After[:0]
	document.ForEach(func(name, v gjson.Result) bool {
		if at, ok := r.places[name.Str]; ok {
			r.values[at] = v
		} else if name.Str == ownField {
			r.Namespace, r.Origin = v.Get("namespace").Str, v.Get("origin").Str
		}
		return true
	})
	for i, v := range r.values {
		switch {
		case v.Type == gjson.Null:
			r.After = change.AppendNull(r.After)
		case v.Type != gjson.String:
			r.After = change.Append(r.After, v.Raw)
		case r.Schema.Columns[i].Kind == change.Bytes:
			decoded, err := base64.StdEncoding.DecodeString(v.Str)
			if err != nil { // it was text when it was written, or somebody has changed it
				decoded = []byte(v.Str)
			}
			r.After = change.Append(r.After, decoded)
		default:
			r.After = change.Append(r.After, v.Str)
		}
	}
	r.Key = change.Pick(r.Key[:0], r.After, r.Schema.Key)
	return &r.Change
}
