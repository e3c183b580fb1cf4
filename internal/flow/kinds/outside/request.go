package outside

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// The values that a request has, beside the run's.
const (
	keyValue      = "key"
	jobValue      = "job"
	nextDateValue = "next_date"
	// These two are the date's first instant in UTC, and the next one's, in milliseconds.
	fromValue  = "date_ms"
	untilValue = "next_date_ms"
)

const mostAnswer = 8 << 20

// values fill in a request.
type values struct {
	date string
	set  map[string]string
}

func valuesOf(r *task.Run, job string) values {
	day, _ := time.Parse(time.DateOnly, r.Date) // the scheduler gives no other
	next, v := day.AddDate(0, 0, 1), values{r.Date, maps.Collect(maps.All(r.Params))}
	maps.Copy(v.set, map[string]string{
		task.PartitionValue: r.Partition, keyValue: r.Token(), jobValue: job, nextDateValue: next.Format(time.DateOnly),
		fromValue: strconv.FormatInt(day.UnixMilli(), 10), untilValue: strconv.FormatInt(next.UnixMilli(), 10),
	})
	return v
}

func (v values) fill(written string) string {
	filled, _ := plan.Fill(written, plan.Args{Date: v.date, Set: v.set})
	return filled
}

// request is one call, with placeholders. Each value is filled into one part of it, and that part is then encoded.
type request struct {
	method         string
	path           task.Text
	query, headers map[string]task.Text
	body           func(values) any // nil if there is none
}

var (
	headerName   = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	secretHeader = regexp.MustCompile(`(?i)authorization|cookie|api-?key|secret|password|token$`)
)

func readRequest(s *task.Source, n *plan.Node, what, method string) *request {
	if n == nil {
		return nil
	}
	m := s.Settings(n, what, "path", "method", "query", "headers", "json")
	q := &request{path: s.Text(m.Get("path"), "path"), query: map[string]task.Text{}, headers: map[string]task.Text{}}
	q.method = strings.ToUpper(cmp.Or(s.Choice(m.Get("method"), "method", "get", "post", "put", "patch", "delete"), method))
	if location.IsURL(q.path.Written) || strings.ContainsAny(q.path.Written, "?# ") {
		s.Fail(m.Get("path"), "path is only what follows the connection's URL", "write it as in /jobs/{job}, with any method under method: and parameters under query:")
	}
	s.Pairs(m.Get("query"), "query", `{day: "{date}"}`, func(name, value *plan.Node) {
		if q.query[name.Written()] = s.Text(value, "a parameter's value"); location.Masked("?"+name.Written()+"=x") != "?"+name.Written()+"=x" && !strings.HasPrefix(value.Written(), "{") {
			s.Fail(name, "this parameter is a credential, and a flow may not hold one", "put it under query: in the connection")
		}
	})
	s.Pairs(m.Get("headers"), "headers", `{X-Day: "{date}"}`, func(name, value *plan.Node) {
		if q.headers[name.Written()] = s.Text(value, "a header's value"); !headerName.MatchString(name.Written()) {
			s.Fail(name, "a header cannot be called "+fault.Quote(name.Written()), "use letters, digits and -")
		} else if secretHeader.MatchString(name.Written()) && !strings.HasPrefix(value.Written(), "{") {
			s.Fail(name, "this header is a credential, and a flow may not hold one", "give the connection a token:, a user: and password:, or headers:")
		}
	})
	if body := m.Get("json"); body != nil {
		if q.body = readJSON(s, body); !body.IsMapping() && !body.IsList() {
			s.Fail(body, "json is a mapping or a list, which is sent as JSON", `write it in YAML, as in json: {day: "{date}"}`)
		}
	}
	return q
}

// readJSON keeps what is bare and is a number, true, false or null. All else is a string, but for an instant by itself.
func readJSON(s *task.Source, n *plan.Node) func(values) any {
	switch text := n.Written(); {
	case n.IsMapping():
		members := map[string]func(values) any{}
		s.Pairs(n, "json", "", func(name, value *plan.Node) { members[name.Written()] = readJSON(s, value) })
		return func(v values) any {
			object := map[string]any{}
			for name, member := range members {
				object[name] = member(v)
			}
			return object
		}
	case n.IsList():
		var items []func(values) any
		for _, item := range n.Items() {
			items = append(items, readJSON(s, item))
		}
		return func(v values) any {
			list := []any{}
			for _, item := range items {
				list = append(list, item(v))
			}
			return list
		}
	case text == "{"+fromValue+"}" || text == "{"+untilValue+"}":
		return func(v values) any { return json.Number(v.fill(text)) }
	case n.IsBare() && (text == "" || json.Valid([]byte(text))):
		return func(values) any { return json.RawMessage(cmp.Or(text, "null")) }
	default:
		if strings.TrimSpace(text) != "" {
			s.Text(n, "a value")
		}
		return func(v values) any { return v.fill(text) }
	}
}

var segment = regexp.MustCompile(`(?:\{[^{}]*\}|[^/])+|/`)

func (q *request) call(v values) (location.Call, error) {
	c := location.Call{Method: q.method, Query: url.Values{}, Keep: mostAnswer + 1, AnyAnswer: true}
	for _, written := range segment.FindAllString(q.path.Written, -1) {
		if unescaped, err := url.PathUnescape(written); err == nil && !strings.Contains(written, "{") {
			written = strings.ReplaceAll(unescaped, "{", "{{")
		}
		switch filled := v.fill(written); {
		case written == "/":
			c.Path += written
		case strings.Trim(filled, ".") == "":
			return c, task.Final{Err: &fault.Error{Place: q.path.At, Problem: "a part of the path would be " + fault.Quote(filled), Mend: "give it a value that names something"}}
		default:
			c.Path += strings.ReplaceAll(url.PathEscape(filled), "%3A", ":")
		}
	}
	if c.Path != "" && c.Path[0] != '/' {
		c.Path = "/" + c.Path
	}
	for name, value := range q.query {
		c.Query.Set(name, v.fill(value.Written))
	}
	headers := http.Header{"Accept": {"application/json"}}
	if q.method != http.MethodGet {
		headers.Set("Idempotency-Key", v.set[keyValue])
	}
	for _, name := range slices.Sorted(maps.Keys(q.headers)) {
		value := v.fill(q.headers[name].Written)
		if headers.Set(name, value); strings.ContainsFunc(value, unicode.IsControl) {
			return c, task.Final{Err: &fault.Error{Place: q.headers[name].At, Problem: "the header " + name + " would hold a line break or a control character", Mend: "check the values in it"}}
		}
	}
	c.Header = func(h http.Header) { maps.Copy(h, headers) }
	if q.body != nil {
		c.Body, _ = json.Marshal(q.body(v)) // its literals were checked
	}
	return c, nil
}
