package intake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
)

const route = "/events/"

// Limits on posts.
const (
	mostPost     = 16 << 20 // bytes, once unpacked
	mostMessages = 100_000
	mostKey      = 200
	mostHeld     = 4 * mostPost // by all requests at once; more wait their turn
	postPatience = 30 * time.Second
)

// listener accepts posts in any process. It leaves all reading of them to the duty.
type listener struct {
	inputs   map[string]*input
	held     *semaphore.Weighted
	appender *appender
}

func serve(inputs []*input) func(context.Context, *board.Board, *http.ServeMux) (func(), error) {
	return func(ctx context.Context, b *board.Board, mux *http.ServeMux) (func(), error) {
		l := &listener{inputs: map[string]*input{}, held: semaphore.NewWeighted(mostHeld)}
		for _, in := range inputs {
			if err := b.Bus.Prepare(ctx, postStream(in.name), 1); err != nil {
				return nil, err
			}
			l.inputs[in.name] = in
		}
		l.appender = startAppender(ctx, b)
		mux.HandleFunc("POST "+route+"{input}", l.answer)
		return l.appender.wait, nil
	}
}

// refusal is why a post was not accepted.
type refusal struct {
	status int
	Error  string `json:"error"`
}

func refuse(status int, words string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(words, args...)}
}

func (l *listener) answer(w http.ResponseWriter, r *http.Request) {
	count, no := l.accept(w, r)
	status, body := http.StatusAccepted, any(map[string]int{"accepted": count})
	if no != nil {
		if status, body = no.status, no; status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the sender has gone
}

func (l *listener) accept(w http.ResponseWriter, r *http.Request) (int, *refusal) {
	in, key := l.inputs[strings.ToLower(r.PathValue("input"))], strings.Trim(r.Header.Get("Idempotency-Key"), `"`)
	switch {
	case in == nil:
		return 0, refuse(http.StatusNotFound, "no input called %s takes posts; those that do are %s", fault.Quote(r.PathValue("input")), strings.Join(slices.Sorted(maps.Keys(l.inputs)), ", "))
	case len(key) > mostKey || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		return 0, refuse(http.StatusBadRequest, "an Idempotency-Key has up to %d printable ASCII characters", mostKey)
	case r.ContentLength > mostPost:
		return 0, tooLarge()
	}
	packing, weight := strings.ToLower(r.Header.Get("Content-Encoding")), r.ContentLength
	if weight < 0 || packing != "" {
		weight = mostPost
	}
	ctx, cancel := context.WithTimeout(r.Context(), postPatience)
	defer cancel()
	if l.held.Acquire(ctx, weight) != nil {
		return 0, refuse(http.StatusServiceUnavailable, "too many posts are waiting; send this one again")
	}
	defer func() { l.held.Release(weight) }()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(postPatience)) // a recorder in a test has none
	body, no := readBody(w, r.Body, packing)
	if no != nil {
		return 0, no
	}
	l.held.Release(weight - int64(len(body)))
	weight = int64(len(body))
	row, count := change.Append([]byte{postFormat}, key), 0
	for text := range messagesOf(body, in.isJSON) {
		if row, count = change.Append(row, text), count+1; count > mostMessages {
			return 0, tooLarge()
		}
	}
	if count == 0 && len(bytes.TrimSpace(body)) == 0 {
		return 0, refuse(http.StatusBadRequest, "the body is empty; send a JSON object, an array of them, or one on each line")
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	if count > 0 && l.appender.add(ctx, local, bus.Record{Stream: postStream(in.name), Time: time.Now().UnixMicro(), Value: row}) != nil {
		return 0, refuse(http.StatusServiceUnavailable, "the post may not have been stored; send it again")
	}
	return count, nil
}

func tooLarge() *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "a post has at most %d MiB and %d messages; send it in parts", mostPost>>20, mostMessages)
}

func readBody(w http.ResponseWriter, from io.ReadCloser, packing string) (body []byte, _ *refusal) {
	var err error
	switch from = http.MaxBytesReader(w, from, mostPost); cmp.Or(packing, "identity") {
	case "identity":
	case "gzip":
		from, err = gzip.NewReader(from)
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the only Content-Encoding is gzip")
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(from, mostPost+1))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || len(body) > mostPost {
		return nil, tooLarge()
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole: %v", err)
	}
	switch string(body[:min(len(body), 2)]) {
	case "\x1f\x8b":
		return nil, refuse(http.StatusUnsupportedMediaType, "the body is packed; send it with Content-Encoding: gzip")
	case "\xff\xfe", "\xfe\xff":
		return nil, refuse(http.StatusUnsupportedMediaType, "the body is UTF-16; send it as UTF-8")
	}
	return bytes.TrimPrefix(body, []byte("\ufeff")), nil
}

// messagesOf yields the entries of an array, a document, or else the lines. A document that is damaged stays one message.
func messagesOf(body []byte, isJSON bool) func(func([]byte) bool) {
	return func(yield func([]byte) bool) {
		whole := bytes.TrimSpace(body)
		first, _, _ := bytes.Cut(whole, []byte("\n"))
		first = bytes.TrimSpace(first)
		switch valid := isJSON && json.Valid(whole); {
		case valid && whole[0] == '[':
			gjson.ParseBytes(whole).ForEach(func(_, entry gjson.Result) bool { return yield([]byte(entry.Raw)) })
		case valid, isJSON && (string(first) == "{" || bytes.HasPrefix(first, []byte("[")) && !json.Valid(first)):
			yield(whole)
		default:
			for line := range bytes.Lines(body) {
				if len(bytes.TrimSpace(line)) > 0 && !yield(bytes.TrimRight(line, "\r\n")) {
					return
				}
			}
		}
	}
}
