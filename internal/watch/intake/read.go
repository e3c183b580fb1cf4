package intake

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// mostListed bounds each list in an input's settings.
const mostListed = 10_000

var (
	kinds = []string{topicKind, httpKind, logKind}
	keys  = slices.Concat(kinds, []string{
		"url", "connection", "since", "key", "time", "deleted", "lateness", "heartbeat", "pattern", "ignore", "columns", "description",
	}, plan.MessageKeys)
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	placeholder = regexp.MustCompile(`\{\w+\}`)
	// noName is a length of time or a denial, either of which would pass for the name of a heartbeat's field.
	noName = regexp.MustCompile(`(?i)^(\d+(\.\d+)? ?[a-z]*|false|no|off)$`)
)

// Read reads the inputs of a watch's file.
func Read(w *spec.Watch) (part board.Part) {
	var posted []*input
	for _, written := range w.Inputs {
		in := readInput(w, written)
		if in == nil {
			continue
		}
		part.Inputs = append(part.Inputs, in.schema)
		part.Duties = append(part.Duties, board.Duty{Name: in.job(), Run: func(ctx context.Context, b *board.Board) error { return run(ctx, b, in) }})
		if in.kind == httpKind {
			posted = append(posted, in)
		}
	}
	if posted != nil {
		part.Serve, part.Listens = serve(posted), true
	}
	return part
}

// loader reads one input.
type loader struct {
	*spec.Watch
	spec.Input
	m    *plan.Mapping
	what string
	in   *input
}

func readInput(w *spec.Watch, written spec.Input) *input {
	l := &loader{Watch: w, Input: written, what: "the input " + written.Name, in: &input{name: written.Name, time: -1}}
	if l.m = w.Mapping(written.Node, l.what, keys...); l.m == nil {
		return nil
	}
	l.readPlace()
	messages := w.ReadMessages(w.Root, l.m, written.Name, written.Side)
	if l.in.kind == "" || len(messages.Fields) == 0 {
		return nil
	}
	l.in.options = messages.Options
	l.readColumns(messages)
	l.readTime()
	l.readDeleted()
	l.readSafePoint()
	l.readShape()
	return l.in
}

// readPlace reads where the messages are.
func (l *loader) readPlace() {
	in := l.in
	for _, kind := range kinds {
		if n := l.m.Get(kind); n != nil && in.kind != "" {
			l.Fail(n, fmt.Sprintf("%s has both %s: and %s:", l.what, in.kind, kind), "keep one, and make another input of the other")
		} else if n != nil {
			in.kind = kind
		}
	}
	switch n := l.m.Get(in.kind); in.kind {
	case topicKind:
		l.readTopic(n)
	case httpKind:
		l.refuse("posted events", "url", "connection", "since")
		if n.IsEmpty() || n.IsMapping() && l.isBare(n) {
			break
		}
		if text := strings.ToLower(l.Label(n, "http")); !slices.Contains([]string{"", "true", "yes", in.name, route + in.name}, text) {
			l.Fail(n, "http cannot be "+fault.Quote(text), "write http: true; events are then posted to "+route+in.name)
		}
	case logKind:
		l.refuse("a log file", "url", "connection")
		l.readLog(n)
	default:
		l.Need(l.m, topicKind, "say where its messages are, with topic: NAME, http: true or log: PATH")
	}
	in.fromNow = l.Choice(l.m.Get("since"), "since", "oldest", "now") == "now"
}

func (l *loader) isBare(n *plan.Node) bool {
	bare := true
	l.Pairs(n, "http", "", func(_, _ *plan.Node) { bare = false })
	return bare
}

func (l *loader) readLog(n *plan.Node) {
	path := l.Label(n, "log")
	switch _, err := filepath.Match(path, ""); {
	case err != nil || strings.Contains(path, "://") || strings.HasPrefix(path, "~/"):
		l.Fail(n, fault.Quote(path)+" is neither a local file's path nor a glob", "write it as in /var/log/pay/*.jsonl")
	case placeholder.MatchString(path):
		l.Fail(n, "nothing fills in "+placeholder.FindString(path)+" in the path of a log", "write * for the part that changes")
	case slices.Contains([]string{".xlsx", ".xls", ".parquet", ".zip"}, strings.ToLower(filepath.Ext(path))):
		l.Fail(n, fault.Quote(path)+" has no lines to follow", "have it written as CSV or JSON Lines, or reconcile it with tieout run")
	}
	l.in.path = l.Path(path)
}

func (l *loader) readTopic(n *plan.Node) {
	if l.in.topic = l.Label(n, "topic"); l.in.topic != "" && !topicName.MatchString(l.in.topic) {
		l.Fail(n, fault.Quote(l.in.topic)+" cannot be the name of a topic", "name one, in up to 249 letters, digits, dots, - and _")
	}
	switch {
	case l.m.Get("url") != nil || l.m.Get("connection") != nil:
		l.in.address, _ = l.Address(l.Settings(l.Node, l.what, keys...), "kafka")
	case l.Kafka != nil:
		l.in.address = l.Kafka.Address
	default:
		l.Need(l.m, "url", "say where the topic is, as in url: kafka://broker.example, or give connection: the name of one")
	}
}

func (l *loader) refuse(here string, keys ...string) {
	for _, key := range keys {
		if n := l.m.Get(key); n != nil {
			l.Fail(n, key+" means nothing for "+here, "remove it")
		}
	}
}

func (l *loader) readSafePoint() {
	const longest = 30 * 24 * time.Hour
	lateness, beat := l.m.Get("lateness"), l.m.Get("heartbeat")
	switch {
	case lateness != nil && beat != nil:
		l.Fail(lateness, l.what+" has both lateness and a heartbeat", "keep one: heartbeats need no guess at the delay")
	case beat != nil:
		l.readHeartbeat(beat)
	default:
		l.Need(l.m, "lateness", "say how long an event may take to arrive, as in lateness: 30s, or add heartbeat:, since without one of them a missing event cannot be told from a slow one")
		l.in.lateness = l.Duration(l.m, "lateness", 0, longest, 0)
	}
}

func (l *loader) labels(n *plan.Node, key string) (texts []string) {
	for _, item := range l.List(n, key, mostListed) {
		if text := l.Label(item, "an entry of "+key); slices.Contains(texts, text) {
			l.Fail(item, fmt.Sprintf("%s has %s twice", key, fault.Quote(text)), "remove one")
		} else if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
