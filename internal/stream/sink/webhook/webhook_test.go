package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

type post struct {
	header http.Header
	body   []byte
	at     time.Time
	taken  bool
}

// receiver answers with what answer returns for the nth post, or else takes them all.
type receiver struct {
	*testing.T
	sink.Options
	answer func(nth int, p post, w http.Header) int

	mu      sync.Mutex
	posts   []post
	arrived chan struct{}
}

func newReceiver(t *testing.T, o sink.Options) *receiver {
	r := &receiver{T: t, Options: o, arrived: make(chan struct{}, 1000)}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	var err error
	r.Bus, err = journal.Open(t.Context(), o.Capture.State, 0)
	r.must(err)
	t.Cleanup(r.Bus.Close)
	r.Spec.URL = server.URL + "/hooks/pay"
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	body, err := io.ReadAll(request.Body)
	if err != nil || request.Method != http.MethodPost || request.URL.Path != "/hooks/pay" || !json.Valid(body) || bytes.IndexByte(body, '\n') != len(body)-1 {
		r.Errorf("%s %s: %.200s: %v", request.Method, request.URL, body, err)
	}
	p, status := post{header: request.Header, body: body, at: time.Now()}, http.StatusNoContent
	if r.answer != nil {
		status = r.answer(len(r.posts), p, w.Header())
	}
	p.taken = status/100 == 2
	r.posts = append(r.posts, p)
	w.WriteHeader(status)
	r.arrived <- struct{}{}
}

func (r *receiver) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *receiver) all() []post {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts)
}

func (r *receiver) log(s *change.Schema) (log []sinktest.Record, err error) {
	values := func(image gjson.Result) sinktest.Values {
		row := sinktest.Values{}
		for name, v := range image.Map() {
			switch {
			case v.Type == gjson.Null:
			case v.Type != gjson.String:
				row[name] = v.Raw
			case s.Columns[change.Find(s.Columns, name)].Kind == change.Bytes:
				decoded, bad := base64.StdEncoding.DecodeString(v.Str)
				row[name], err = string(decoded), errors.Join(err, bad)
			default:
				row[name] = v.Str
			}
		}
		return row
	}
	for _, p := range r.all() {
		for _, c := range gjson.GetBytes(p.body, "changes").Array() {
			if !p.taken || c.Get("table").Str != s.Table {
				continue
			}
			op := slices.Index([]string{"", "read", "insert", "update", "delete", "truncate"}, c.Get("op").Str)
			record := sinktest.Record{ID: c.Get("id").Str, Op: change.Op(op), Namespace: c.Get("namespace").Str, Before: values(c.Get("before")), After: values(c.Get("after"))}
			for _, origin := range c.Get("origins").Array() {
				record.Origins = append(record.Origins, origin.Str)
			}
			log = append(log, record)
		}
	}
	return log, err
}

func (r *receiver) safe(table string) (safe int64, _ error) {
	for _, p := range r.all() {
		if point := gjson.GetBytes(p.body, "safe."+table); point.Exists() && p.taken {
			safe = point.Time().UnixMicro()
		}
	}
	return safe, nil
}

func TestSuite(t *testing.T) {
	sinktest.Run(t, sinktest.Harness{New: func(t *testing.T, o sink.Options) sinktest.Target {
		r := newReceiver(t, o)
		return sinktest.Target{
			Open: func() (sink.Sink, error) { return Open(t.Context(), r.Options) }, Log: r.log, Safe: r.safe,
			Settle: func(s sink.Sink) error {
				return s.(*hook).delay.Do(func() error { return s.(*hook).delay.Now(t.Context()) })
			},
		}
	}})
}

var trades = change.NewSchema(change.Schema{Table: "trades", Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Integer}, {Name: "memo", Kind: change.Text}}})

func batch(rows, size int) *feed.Batch {
	b := &feed.Batch{Position: "after", Safe: map[string]int64{"trades": 9}}
	for n := range rows {
		id := strconv.Itoa(n)
		b.Changes = append(b.Changes, change.Change{Op: change.Insert, Schema: trades, Origin: "east/a.b", Time: 5, Seq: int64(n), Key: change.RowOf(id), After: change.RowOf(id, strings.Repeat("x", size))})
	}
	return b
}

func (r *receiver) claim() sink.Sink {
	s, err := Open(r.Context(), r.Options)
	r.must(err)
	r.Cleanup(s.Close)
	_, err = s.Claim(r.Context())
	r.must(err)
	return s
}

func TestAPostIsSignedAndRepeatedWhenTheReceiverSays(t *testing.T) {
	key := []byte("\x00\xff a key")
	t.Setenv("HOOK_SECRET", "whsec_"+base64.StdEncoding.EncodeToString(key))
	r := newReceiver(t, sinktest.Options(t))
	r.Spec.Secret, r.answer = "HOOK_SECRET", func(nth int, _ post, h http.Header) int {
		h.Set("Retry-After", "1")
		return []int{http.StatusTooManyRequests, http.StatusOK}[nth]
	}
	r.must(r.claim().Apply(t.Context(), batch(1, 1)))
	posts := r.all()
	for _, p := range posts {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(p.header.Get("webhook-id") + "." + p.header.Get("webhook-timestamp") + "." + string(p.body)))
		if got := p.header.Get("webhook-signature"); got != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("the signature is %s", got)
		}
	}
	if a, b := posts[0], posts[1]; b.at.Sub(a.at) < time.Second || a.header.Get("webhook-id") != b.header.Get("webhook-id") || a.header.Get("webhook-timestamp") == b.header.Get("webhook-timestamp") {
		t.Errorf("the posts are %v apart, with %v and %v", b.at.Sub(a.at), a.header, b.header)
	}
	for _, secret := range []string{"", "whsec_", "whsec_not base64"} {
		t.Setenv("HOOK_SECRET", secret)
		if _, err := Open(t.Context(), r.Options); err == nil || strings.Contains(err.Error(), "not base64;") {
			t.Errorf("the secret %q: %v", secret, err)
		}
	}
}

func TestBodiesShrinkToWhatIsTakenAndTheSafePointComesLast(t *testing.T) {
	r := newReceiver(t, sinktest.Options(t))
	r.answer = func(_ int, p post, _ http.Header) int {
		if len(p.body) > 300<<10 {
			return http.StatusRequestEntityTooLarge
		}
		return http.StatusOK
	}
	s := r.claim()
	r.must(s.Apply(t.Context(), batch(200, 10_000)))
	posts := r.all()
	for i, p := range posts {
		if len(p.body) > 1<<20 || gjson.GetBytes(p.body, "safe.trades").Exists() != (i == len(posts)-1) {
			t.Errorf("post %d has %d bytes, and safe points %s", i, len(p.body), gjson.GetBytes(p.body, "safe"))
		}
	}
	if log, err := r.log(trades); err != nil || len(log) != 200 {
		t.Errorf("%d changes arrived: %v", len(log), err)
	}
	if stop, _ := errors.AsType[*sink.Stop](s.Apply(t.Context(), batch(1, 400<<10))); stop == nil || !strings.Contains(stop.Error(), "id=0") {
		t.Errorf("the change that is too large is not named: %v", stop)
	}
}

func TestARefusalLeavesThePosition(t *testing.T) {
	for status, stops := range map[int]bool{http.StatusTemporaryRedirect: true, http.StatusFound: true, http.StatusGone: true, http.StatusNotFound: false, http.StatusUnauthorized: false} {
		r := newReceiver(t, sinktest.Options(t))
		r.answer = func(_ int, _ post, h http.Header) int {
			h.Set("Location", "/elsewhere")
			return status
		}
		err := r.claim().Apply(t.Context(), batch(1, 1))
		progress, _ := sink.Bookmarked(r.Bus, r.Spec.Name)
		if _, stopped := errors.AsType[*sink.Stop](err); err == nil || stopped != stops || len(r.all()) != 1 || progress.Position != "" {
			t.Errorf("%d, after %d posts, at %q: %v", status, len(r.all()), progress.Position, err)
		}
	}
}

func TestSafePointsAloneArePostedOnceASecond(t *testing.T) {
	r := newReceiver(t, sinktest.Options(t))
	s := r.claim()
	const last = 50
	for safe := range int64(last) {
		r.must(s.Apply(t.Context(), &feed.Batch{Position: "after", Safe: map[string]int64{"trades": safe + 1}}))
	}
	for safe := int64(0); safe < last; safe, _ = r.safe("trades") {
		<-r.arrived // though no batch follows
	}
	posts := r.all()
	for i, p := range posts[1:] {
		if gap := p.at.Sub(posts[i].at); gap < time.Second {
			t.Errorf("two posts are %v apart", gap)
		}
	}
}
