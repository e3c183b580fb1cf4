package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
)

// request can be sent any number of times.
type request struct {
	route             *api.Route
	path, accept, typ string
	body              *io.SectionReader
	// once is an upload that cannot be read again, in place of body.
	once io.Reader
	// streamed leaves the answer unread. Else it is read whole, so that one which breaks off is asked for again.
	streamed bool
	// verdict takes an answer in JSON whatever its status.
	verdict bool
}

// answer has its content, unless it is streamed.
type answer struct {
	*http.Response
	content []byte
}

// lost is a failure after which the same request may succeed.
type lost struct{ error }

// Refused is the server's own refusal. It unwraps to the faults, with their places.
type Refused struct{ *api.Problem }

func (r Refused) Unwrap() error { return r.Errors.Err() }

func (c *Client) send(ctx context.Context, q request) (*answer, error) {
	var key string
	if q.route.Writes() && !q.streamed {
		key = rand.Text()
	}
	for try := 0; ; try++ {
		a, err := c.sendOnce(ctx, q, key)
		why, again := errors.AsType[lost](err)
		dialing, _ := errors.AsType[*net.OpError](why.error)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, ctx.Err()
		case !again:
			return a, err
		case try == 0 && dialing != nil && dialing.Op == "dial":
			return nil, &fault.Error{Problem: fmt.Sprintf("%s cannot be reached: %v", c.base, dialing.Err), Mend: "check the address, and that tieout serve is running"}
		case try == len(c.pauses) || q.once != nil:
			mend := "check the address, and try again"
			if key != "" {
				mend = "the change may have been made, so look before you ask for it again"
			}
			return nil, &fault.Error{Problem: fmt.Sprintf("no answer came from %s: %v", c.base, why.error), Mend: mend}
		}
		if err := Pause(ctx, c.pauses[try]); err != nil {
			return nil, err
		}
	}
}

// Pause waits, unless the context ends first.
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

func (c *Client) sendOnce(ctx context.Context, q request, key string) (*answer, error) {
	r, err := http.NewRequestWithContext(ctx, q.route.Verb(), c.base+q.path, q.once)
	if err != nil {
		return nil, err
	}
	if q.body != nil && q.body.Size() > 0 {
		r.Body, r.ContentLength = io.NopCloser(io.NewSectionReader(q.body, 0, q.body.Size())), q.body.Size()
	}
	for name, value := range map[string]string{"Authorization": "Bearer " + c.token, "Accept": q.accept, "Content-Type": q.typ, api.KeyHeader: key} {
		if value != "" {
			r.Header.Set(name, value)
		}
	}
	response, err := c.transport.RoundTrip(r) // which follows no redirect
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, &fault.Error{Problem: fmt.Sprintf("the certificate of %s is not trusted: %v", c.base, bad.Err), Mend: "if a private authority signed it, name that with --server-ca FILE"}
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return nil, &fault.Error{Problem: c.base + " does not speak HTTPS", Mend: "check the port, or write http://"}
	} else if err != nil {
		return nil, lost{err}
	}
	a := &answer{Response: response}
	if err = c.judge(response, q.verdict); err == nil && q.streamed {
		return a, nil
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if err != nil {
		return nil, err
	}
	if a.content, err = io.ReadAll(response.Body); err != nil {
		return nil, lost{err}
	}
	return a, nil
}

// judge returns nil for a Tieout server's success.
func (c *Client) judge(r *http.Response, verdict bool) error {
	const mostProblem = 8 << 20
	ours := r.Header.Get(api.VersionHeader) != ""
	switch status := r.StatusCode; {
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return &fault.Error{Problem: c.base + " redirects to " + fault.Quote(r.Header.Get("Location")) + ", and the token is not sent on", Mend: "give the server's own address"}
	case !ours && status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return lost{errors.New("a proxy answered " + r.Status)}
	case !ours:
		return &fault.Error{Problem: fmt.Sprintf("%s is not a Tieout server: something else answered %s", c.base, r.Status), Mend: "check the address, its port, and whether it starts with https://"}
	case status < http.StatusMultipleChoices, verdict && r.Header.Get("Content-Type") == JSON:
		return nil
	}
	p := new(api.Problem)
	switch err := json.NewDecoder(io.LimitReader(r.Body, mostProblem)).Decode(p); {
	case err != nil || p.Detail == "":
		return fmt.Errorf("%s answered %s", c.base, r.Status)
	case p.IsUnderWay():
		return lost{errors.New("it is still at work on the request")}
	case r.StatusCode == http.StatusUnauthorized:
		return Refused{api.Refusal(r.StatusCode, c.base+" refuses the token in TIEOUT_TOKEN, which is wrong, expired or revoked", "make another at "+c.base+"/account")}
	}
	return Refused{p}
}
