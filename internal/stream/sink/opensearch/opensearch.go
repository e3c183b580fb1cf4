// Package opensearch keeps a document for each row in OpenSearch or Elasticsearch.
//
// A batch writes whole documents, and its position is stored after it, so to send it again does no harm.
// An earlier owner is shut out twice. It writes through aliases of its own, which a claim takes away. And
// each write has an external version made of the owner's epoch and a count of its requests, so one that
// was already on its way cannot replace a later one. Neither depends on a change's time, nor for long on gc_deletes.
package opensearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

type search struct {
	sink.Options
	connection *connect.Connection
	endpoint   *location.Endpoint

	state    state
	requests int64
	mapped   map[string]map[string]bool // the fields of each table's index
	shapes   map[change.SchemaID]*shape
	bulk     bulk
}

// Open returns the sink. It does not reach the server yet.
func Open(_ context.Context, o sink.Options) (sink.Copy, error) {
	s := &search{Options: o, mapped: map[string]map[string]bool{}, shapes: map[change.SchemaID]*shape{}}
	for _, table := range o.Spec.Tables {
		// In a path, some of these would name other indices as well.
		if name := o.Spec.PlaceOf(table); name == "" || name != strings.ToLower(name) || name == stateIndex ||
			strings.ContainsAny(name, `\/*?"<>| ,#:`) || strings.ContainsAny(name[:1], "-_+.") {
			return nil, &sink.Stop{Fault: fault.Error{
				Place: o.Spec.Place, Problem: fmt.Sprintf("sink %s cannot have an index named %s", o.Spec.Name, fault.Quote(name)),
				Mend: "in into, use lower-case letters, digits, - and _, and start with a letter",
			}}
		}
	}
	var err error
	if s.connection, err = o.Spec.Resolve(o.Resolver); err != nil {
		return nil, err
	}
	if s.endpoint, err = location.OpenEndpoint(o.Resolver, s.connection, o.Spec.Place); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *search) Close() { s.endpoint.Close() }

func (s *search) Apply(ctx context.Context, b *feed.Batch) error {
	if err := s.write(ctx, b.Changes); err != nil {
		return err
	}
	s.state.Advance(b.Position, b.Safe)
	return s.save(ctx)
}

func (s *search) Repair(ctx context.Context, changes []change.Change) error {
	if err := s.save(ctx); err != nil {
		return err
	}
	return s.write(ctx, changes)
}

func (s *search) indexPath(table string) string { return "/" + url.PathEscape(s.Spec.PlaceOf(table)) }

// mostAnswer is far above a page of documents of any usual size.
const mostAnswer = 1 << 30

// refusal is an answer that is no success.
type refusal struct {
	fault  fault.Error
	status int
	kind   string // the server's name for the error
}

func (r *refusal) Error() string { return r.fault.Error() }
func (r *refusal) Unwrap() error { return &r.fault }

func refusedWith(err error, status int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == status
}

type object = map[string]any

// call sends a body as JSON, unless it is nil.
func (s *search) call(ctx context.Context, method, path string, query url.Values, body any) (gjson.Result, error) {
	c := location.Call{Method: method, Path: path, Query: query}
	if body != nil {
		var err error
		if c.Body, err = json.Marshal(body); err != nil {
			return gjson.Result{}, err
		}
	}
	return s.send(ctx, c)
}

func (s *search) send(ctx context.Context, c location.Call) (gjson.Result, error) {
	c.Keep = mostAnswer
	a, err := s.endpoint.Do(ctx, c)
	if err != nil {
		return gjson.Result{}, err
	}
	answer := gjson.Parse(column.String(a.Body))
	switch {
	case a.OK() && answer.IsObject() && json.Valid(a.Body):
		return answer, nil
	case a.OK():
		return gjson.Result{}, s.fault("the answer is not that of OpenSearch or Elasticsearch", "check the url")
	}
	mend := "check the url, and the server's log"
	if a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden {
		mend = "check the user and password, and that they may manage the sink's indices and those named tieout-*"
	}
	return gjson.Result{}, &refusal{*s.fault(c.Method+" "+c.Path+": "+a.Words, mend), a.Status, answer.Get("error.type").Str}
}

func (s *search) fault(problem, mend string) *fault.Error {
	return &fault.Error{Place: s.Spec.Place, Problem: "sink " + s.Spec.Name + ": " + fault.Shorten(s.connection.Scrub(problem), 600), Mend: mend}
}

// whole fails for an answer that some shards had no part in.
func (s *search) whole(answer gjson.Result, err error) (gjson.Result, error) {
	if err == nil && (answer.Get("timed_out").Bool() || answer.Get("_shards.failed").Int() > 0 || answer.Get("failures.#").Int() > 0) {
		err = s.fault("some shards failed, or took too long: "+answer.Get("_shards.failures").Raw+answer.Get("failures").Raw, "check the cluster's health")
	}
	return answer, err
}
