package location

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/stored"
)

// Endpoint is an HTTP service that is written to. It follows no redirect, so what is sent goes to no other host.
type Endpoint struct {
	server *server
	web    *web
	place  fault.Place
}

// OpenEndpoint returns the service at a connection's URL. It does not reach the server yet.
func OpenEndpoint(r *connect.Resolver, c *connect.Connection, at fault.Place) (*Endpoint, error) {
	if c.URL.Scheme != "http" && c.URL.Scheme != "https" {
		return nil, &fault.Error{Place: at, Problem: fmt.Sprintf("%v is not the address of a web service", c), Mend: "write it as in https://host/path"}
	}
	w, err := link{r, c}.web()
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Endpoint{&server{w, c}, w, at}, err
}

// Close drops the connections.
func (e *Endpoint) Close() { e.server.hangUp() }

// Call is a request that may safely be made twice.
type Call struct {
	Method string
	// Path goes below the connection's own, and is escaped already.
	Path  string
	Query url.Values
	Body  []byte
	// Header, if it is set, is called for each attempt.
	Header func(http.Header)
	// Keep is how much of the answer to read.
	Keep int64
	// AnyAnswer returns those of overload and of faults too, for a caller that judges them itself.
	AnyAnswer bool
}

// Answer is what a server said.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
	// Words describes an answer that is not OK, with no secret in it.
	Words string
}

// OK reports whether the status is one of success.
func (a *Answer) OK() bool { return a.Status/100 == 2 }

// MayPass reports whether the answer is one of overload or of a fault in the server, and how long that asks to be left alone.
func (a *Answer) MayPass() (wait time.Duration, may bool) {
	return retryAfter(a.Header.Get("Retry-After")), mayPass(a.Status)
}

// Busy is an answer that may be another after a pause, of at least Wait.
type Busy struct {
	Words string
	Wait  time.Duration
}

func (b *Busy) Error() string { return b.Words }

// Retry calls attempt again, after growing pauses, while it fails with what is no fault.Error.
// It gives up after the connection's attempts in a row that got no further.
func (e *Endpoint) Retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	if err := e.server.retry(ctx, attempt); err != nil {
		return e.server.explain(e.place, "", err)
	}
	return nil
}

// Do returns the first answer that is not one of overload or of a fault in the server.
func (e *Endpoint) Do(ctx context.Context, c Call) (a *Answer, err error) {
	err = e.Retry(ctx, func() (_ bool, err error) {
		a, err = e.attempt(ctx, c)
		return false, err
	})
	return a, err
}

// Once is Do for a caller that makes its own pauses. After an error, the next should be at least wait.
func (e *Endpoint) Once(ctx context.Context, c Call) (a *Answer, wait time.Duration, err error) {
	if a, err = e.attempt(ctx, c); err == nil {
		return a, 0, nil
	}
	if busy, ok := errors.AsType[*Busy](err); ok {
		wait = busy.Wait
	}
	return nil, wait, e.server.explain(e.place, "", err)
}

func (e *Endpoint) attempt(ctx context.Context, c Call) (*Answer, error) {
	u := *e.web.URL
	if c.Path != "" {
		u.RawPath = strings.TrimSuffix(u.EscapedPath(), "/") + c.Path
		u.Path, _ = url.PathUnescape(u.RawPath) // both parts were escaped by the library
	}
	u.RawQuery = c.Query.Encode()
	header := http.Header{"Content-Type": {"application/json"}}
	if e.web.Token != "" {
		header.Set("Authorization", "Bearer "+e.web.Token)
	}
	if c.Header != nil {
		c.Header(header)
	}
	request, err := e.web.request(ctx, c.Method, u, header, bytes.NewReader(c.Body))
	if err != nil {
		return nil, err
	}
	response, err := e.web.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer stored.Done(response.Body)
	a := &Answer{Status: response.StatusCode, Header: response.Header}
	if a.Body, err = io.ReadAll(io.LimitReader(response.Body, max(c.Keep, mostWords))); err != nil || a.OK() {
		return a, err
	}
	if a.Words = e.web.describe(response.Status, a.Body); mayPass(a.Status) && !c.AnyAnswer {
		return nil, &Busy{a.Words, retryAfter(response.Header.Get("Retry-After"))}
	}
	return a, nil
}

// retryAfter reads seconds or a date.
func retryAfter(value string) time.Duration {
	const longest = 10 * time.Minute
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longest)
	}
	until, _ := http.ParseTime(value) // what cannot be read is long past
	return min(time.Until(until), longest)
}
