package opensearch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// bulkBytes is where a request stops growing: half of the least that Amazon's service takes.
const bulkBytes = 5 << 20

// bulk is the buffers of a request.
type bulk struct {
	body, id []byte
}

func (s *search) write(ctx context.Context, changes []change.Change) error {
	for len(changes) > 0 {
		end := slices.IndexFunc(changes, func(c change.Change) bool { return c.Op == change.Truncate })
		if end < 0 {
			return s.writeRows(ctx, changes)
		}
		if err := s.writeRows(ctx, changes[:end]); err != nil {
			return err
		}
		if err := s.truncate(ctx, &changes[end]); err != nil {
			return err
		}
		changes = changes[end+1:]
	}
	return nil
}

// writeRows sends only the last change of each row. So those that the server turns away can follow the others in any order.
func (s *search) writeRows(ctx context.Context, changes []change.Change) error {
	var waiting []*change.Change
	seen := make(map[string]bool, len(changes))
	for i := range slices.Backward(changes) {
		c := &changes[i]
		if s.bulk.id = appendID(append(append(s.bulk.id[:0], c.Schema.Table...), '/'), c); !seen[string(s.bulk.id)] {
			seen[string(s.bulk.id)], waiting = true, append(waiting, c)
		}
	}
	var failed error
	for len(waiting) > 0 && failed == nil {
		err := s.endpoint.Retry(ctx, func() (progressed bool, busy error) {
			before := len(waiting)
			waiting, busy, failed = s.sendSome(ctx, waiting)
			return len(waiting) < before, busy
		})
		failed = cmp.Or(failed, err)
	}
	return failed
}

// fill makes a request of the first changes, and returns how many those are.
func (s *search) fill(ctx context.Context, changes []*change.Change) (taken int, err error) {
	version, err := s.nextVersion()
	if err != nil {
		return 0, err
	}
	body := s.bulk.body[:0]
	for ; taken < len(changes) && len(body) < bulkBytes; taken++ {
		c := changes[taken]
		sh, err := s.shapeOf(ctx, c.Schema)
		if err != nil {
			return 0, err
		}
		if c.Op == change.Delete {
			// The server would make an index of a missing alias. A late deletion is stopped by its version, or is one that is still due.
			body = change.AppendString(append(body, `{"delete":{"_index":`...), sh.index)
		} else {
			body = change.AppendString(append(body, `{"index":{"require_alias":true,"_index":`...), sh.alias)
		}
		s.bulk.id = appendID(s.bulk.id[:0], c)
		body = change.AppendString(append(body, `,"_id":`...), s.bulk.id)
		body = append(strconv.AppendInt(append(body, `,"version_type":"external_gte","version":`...), version, 10), "}}\n"...)
		if c.Op != change.Delete {
			body = append(sh.appendDocument(body, c), '\n')
		}
	}
	s.bulk.body = body
	return taken, nil
}

// sendSome makes one request, and returns the changes that are still to be sent. Busy is set if the server turned some away for now.
func (s *search) sendSome(ctx context.Context, changes []*change.Change) (left []*change.Change, busy, err error) {
	taken, err := s.fill(ctx, changes)
	if err != nil {
		return nil, nil, err
	}
	answer, err := s.send(ctx, location.Call{
		Method: http.MethodPost, Path: "/_bulk", Query: url.Values{"filter_path": {"items.*.status,items.*.error"}}, Body: s.bulk.body,
		Header: func(h http.Header) { h.Set("Content-Type", "application/x-ndjson") },
	})
	if err != nil {
		return nil, nil, err
	}
	items := answer.Get("items").Array()
	if len(items) != taken {
		return nil, nil, s.fault(fmt.Sprintf("the server answered for %d of %d documents", len(items), taken), "check the url, and any proxy")
	}
	for i, item := range items {
		c, outcome := changes[i], item.Get("*")
		status, reason := outcome.Get("status").Int(), outcome.Get("error")
		switch {
		case !reason.Exists() && (status/100 == 2 || status == http.StatusNotFound && c.Op == change.Delete):
		case status == http.StatusTooManyRequests || status >= 500:
			left, busy = append(left, c), &location.Busy{Words: "the server turned documents away: " + wordsOf(reason)}
		case status == http.StatusBadRequest:
			return nil, nil, sink.Refused(c, "", s.fault(wordsOf(reason), "").Problem, "change the index's mapping or settings, or let the sink make an index of its own")
		default:
			return nil, nil, cmp.Or(s.confirm(ctx), error(s.fault("table "+c.Schema.Table+", row "+sink.NameRow(c)+": "+wordsOf(reason), "let only capture write to the index")))
		}
	}
	return append(left, changes[taken:]...), busy, nil
}

func wordsOf(reason gjson.Result) string {
	words := reason.Get("type").Str + ": " + reason.Get("reason").Str
	if cause := reason.Get("caused_by.reason").Str; cause != "" {
		words += ": " + cause
	}
	return words
}

// truncate deletes in steps, each short enough for the connection's timeout.
func (s *search) truncate(ctx context.Context, c *change.Change) error {
	const step = 10_000
	query, path := object{"match_all": object{}}, "/"+url.PathEscape(s.alias(c.Schema.Table))
	if origins := c.Origins(); origins != nil {
		query = object{"terms": object{ownField + ".origin": origins}}
	}
	for {
		answer, err := s.whole(s.call(ctx, http.MethodPost, path+"/_refresh", nil, nil))
		if err == nil {
			answer, err = s.whole(s.call(ctx, http.MethodPost, path+"/_delete_by_query", nil, object{"query": query, "max_docs": step}))
		}
		if err != nil {
			return cmp.Or(s.confirm(ctx), err)
		}
		if answer.Get("deleted").Int() == 0 {
			return nil
		}
	}
}
