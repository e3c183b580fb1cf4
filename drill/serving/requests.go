//go:build integration

package serving

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// answer is a whole one, or why there is none.
type answer struct {
	asked  string
	err    error
	status int
	header http.Header
	body   []byte
	took   time.Duration
}

// request takes a line such as "GET /breaks". A path that does not start at the root of the API or of a workspace's pages
// is in the API of the workspace default. A body that is no string or reader is sent as JSON. Headers are names and values in turn.
func (o *office) request(who, line string, body any, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(line, " ")
	if rooted, is := strings.CutPrefix(path, root); is {
		path = rooted
	} else if !strings.HasPrefix(path, "/api/") && !strings.HasPrefix(path, "/w/") {
		path = "/api/v1/workspaces/default" + path
	}
	content, _ := body.(io.Reader)
	if text, is := body.(string); is {
		content = strings.NewReader(text)
	} else if body != nil && content == nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(encoded)
	}
	r, err := http.NewRequestWithContext(o.ctx, method, o.url+path, content)
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	if cookie := o.cookies[who]; cookie != "" {
		r.Header.Set("Cookie", cookie)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return o.transport.RoundTrip(r)
}

// root marks a path that is to be taken as it is.
const root = "^"

func (o *office) send(who, line string, body any, headers ...string) *answer {
	began, a := time.Now(), &answer{asked: fmt.Sprintf("%.200s as %s", line, who)}
	response, err := o.request(who, line, body, headers...)
	if a.err = err; err == nil {
		if a.status, a.header = response.StatusCode, response.Header; a.status != http.StatusSwitchingProtocols {
			a.body, a.err = io.ReadAll(response.Body)
		}
		_ = response.Body.Close() // it was only read
	}
	a.took = time.Since(began)
	return a
}

func (a *answer) wrong(wanted string) error {
	if a.err != nil {
		return fmt.Errorf("%s: %w", a.asked, a.err)
	}
	return fmt.Errorf("%s: wanted %s, and got %d %.600s", a.asked, wanted, a.status, bytes.TrimSpace(a.body))
}

func (a *answer) ok() error {
	if a.err != nil || a.status/100 != 2 {
		return a.wrong("a success")
	}
	return nil
}

func (a *answer) has(text string) bool { return bytes.Contains(a.body, []byte(text)) }

// is wants a status, and some texts in the body.
func (a *answer) is(status int, texts ...string) error {
	if a.err != nil || a.status != status {
		return a.wrong(fmt.Sprint(status))
	}
	for _, text := range texts {
		if !a.has(text) {
			return a.wrong(fmt.Sprintf("%q", text))
		}
	}
	return nil
}

func (a *answer) into(out any) error { return cmp.Or(a.ok(), json.Unmarshal(a.body, out)) }

func (o *office) step(who, line string, body any) func() error {
	return func() error { return o.send(who, line, body).ok() }
}

// inTurn stops at the first step that fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
