package gate

import (
	"context"
	"encoding/json"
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
	"github.com/tieout/tieout/internal/watch/record"
	"github.com/tieout/tieout/internal/watch/spec"
)

const route = "/gate"

// How long a question waits, unless it says, and at most.
const (
	UsualWait   = time.Minute
	longestWait = 24 * time.Hour
)

const mostWaiting = 20_000 // callers of one process

var statuses = map[Verdict]int{Clean: http.StatusOK, Broken: http.StatusConflict, Unknown: http.StatusServiceUnavailable}

// Status is the one with which an answer goes over HTTP.
func (a *Answer) Status() int { return statuses[a.Verdict] }

// ParseWait reads a length of time. A number alone is seconds.
func ParseWait(text string) (time.Duration, error) {
	spelled := strings.ToLower(strings.TrimSpace(text))
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	wait, err := time.ParseDuration(spelled)
	if err != nil || wait < 0 || wait > longestWait {
		return 0, &fault.Error{Problem: "cannot wait for " + fault.Quote(text), Mend: "write a length of time from 0 to 24h, such as 90s or 10m"}
	}
	return wait, nil
}

// ServeHTTP answers 200 only if all is clean.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	defer g.waiting.Add(-1)
	var a *Answer
	through, wait, err := question(r.URL.RawQuery)
	if g.waiting.Add(1) > mostWaiting {
		a = g.unknown(isNow)
		a.add(CauseError, "", "more than %d callers are waiting at the gate", mostWaiting)
	} else if err == nil {
		a, err = g.Ask(r.Context(), through, wait)
	}
	if a == nil {
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(refusal{err.Error()}) // the caller has gone
		return
	}
	w.WriteHeader(a.Status())
	_ = json.NewEncoder(w).Encode(a) // likewise
}

type refusal struct {
	Error string `json:"error"`
}

// question refuses what it does not know, since a misspelt or repeated parameter would ask about something else.
func question(rawQuery string) (through string, wait time.Duration, err error) {
	const mend = "ask as in /gate?through=now&wait=60s"
	query, err := url.ParseQuery(rawQuery)
	if err != nil || !query.Has("through") {
		return "", 0, &fault.Error{Problem: "the query gives no moment to check through", Mend: mend}
	}
	for name, values := range query {
		if name != "through" && name != "wait" || len(values) > 1 {
			return "", 0, &fault.Error{Problem: "the parameter " + fault.Quote(name) + " is unknown, or given twice", Mend: mend}
		}
	}
	if wait = UsualWait; query.Has("wait") {
		wait, err = ParseWait(query.Get("wait"))
	}
	return query.Get("through"), wait, err
}

// Remote is the gate of a running watch.
type Remote struct {
	URL      string
	Resolver *connect.Resolver
	// Token names the environment variable that has it, or is "".
	Token string
	// File, if it is set, is the watch that the asker means. An answer about any other is not clean.
	File *spec.Watch
}

// Ask fails unless it gets a gate's answer.
func (r Remote) Ask(ctx context.Context, through string, wait time.Duration) (*Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+3*lookPatience)
	defer cancel()
	request, err := r.request(ctx, through, wait)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialContext: r.Resolver.Dial, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request) // which follows no redirect
	if err != nil {
		return nil, &fault.Error{Problem: fmt.Sprintf("the watch at %s did not answer: %v", request.URL.Host, err), Mend: "see that it runs and listens there, or leave out --url", Cause: err}
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, 64<<20))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	var got struct {
		Answer
		refusal
	}
	if json.Unmarshal(body, &got) != nil || statuses[got.Verdict] != response.StatusCode {
		if got.Error != "" && response.StatusCode == http.StatusBadRequest {
			return nil, errors.New(got.Error)
		}
		return nil, &fault.Error{
			Problem: fmt.Sprintf("%s gave no answer of a gate, but %s: %s", request.URL.Host, response.Status, fault.Quote(strings.TrimSpace(string(body)))),
			Mend:    "check --url, and --token if the watch has one",
		}
	}
	a := &got.Answer
	if r.File != nil {
		if a.compare(record.JobsOf(r.File)); a.Watch != r.File.Title {
			a.add(CauseOtherJobs, "", "the watch at %s is %s, and not %s", request.URL.Host, fault.Quote(a.Watch), fault.Quote(r.File.Title))
		}
	}
	if a.Verdict == Clean && len(a.Reasons) > 0 {
		a.Verdict = Unknown
	}
	return a, nil
}

func (r Remote) request(ctx context.Context, through string, wait time.Duration) (*http.Request, error) {
	address := strings.TrimSpace(r.URL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, &fault.Error{Problem: "the watch's URL cannot be used", Mend: "write it as in http://127.0.0.1:7400, with no password and no query"}
	}
	u.Path, u.RawPath = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), route)+route, ""
	u.RawQuery = url.Values{"through": {through}, "wait": {wait.String()}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil || r.Token == "" {
		return request, err
	}
	token, err := r.Resolver.Secret(r.Token)
	if err == nil && token == "" { // the name is left out, in case it is the token itself
		err = &fault.Error{Problem: "the environment variable for the watch's token is not set", Mend: "set it; token: and --token give only its name"}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return request, err
}
