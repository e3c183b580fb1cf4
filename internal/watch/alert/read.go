// Package alert tells people of a watch's findings, and of what keeps it from checking.
//
// A message and its id are committed with the read position before it is sent, and it is sent again, unchanged, until it
// is accepted. Each channel has one such message, and counts what comes meanwhile. So a storm is one
// message, and a dead channel takes no more room and delays no other.
package alert

import (
	"cmp"
	"context"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// name is that of the duty and its writer.
const name = "alerts"

// The kinds of channel.
const (
	webhookKind  = "webhook"
	mailKind     = "mail"
	slackKind    = "slack"
	dingTalkKind = "dingtalk"
	feishuKind   = "feishu"
)

var (
	kinds   = []string{webhookKind, mailKind, slackKind, dingTalkKind, feishuKind}
	aliases = map[string]string{"email": mailKind, "lark": feishuKind}
	// gaps keep within each service's rate: one a second, 20 a minute, and 100 a minute.
	gaps         = map[string]time.Duration{slackKind: time.Second, dingTalkKind: 3100 * time.Millisecond, feishuKind: 650 * time.Millisecond}
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

const mostRecipients = 100

// channel is one entry of alerts. It never changes.
type channel struct {
	name, kind string
	place      fault.Place
	// One of these says where it is.
	url, connection, urlVariable string
	secret                       string // a variable's name
	from                         string
	to                           []string

	filter
	every, stalled time.Duration
}

// Read reads the alerts of a watch's file.
func Read(w *spec.Watch) board.Part {
	channels := readChannels(w)
	if channels == nil {
		return board.Part{}
	}
	allowed := allowancesOf(w)
	return board.Part{Duties: []board.Duty{{Name: name, Run: func(ctx context.Context, b *board.Board) error { return run(ctx, b, channels, allowed) }}}}
}

type loader struct {
	*spec.Watch
	m *plan.Mapping
	c *channel
}

func readChannels(w *spec.Watch) (channels []*channel) {
	const week = 7 * 24 * time.Hour
	w.Each("alerts", "ops: {kind: slack, url_env: SLACK_URL}", func(name string, key, value *plan.Node) {
		if !value.IsMapping() { // and is not quoted, since it may be a URL with its secret
			w.Fail(key, "the alert "+name+" must be a mapping", "write it as in {kind: slack, url_env: SLACK_URL}")
			return
		}
		l := loader{Watch: w, c: &channel{name: name, place: w.Place(key)}}
		l.m = w.Mapping(value, "the alert "+name, "kind", "url", "url_env", "connection", "secret", "from", "to", "only", "subjects", "cleared", "every", "stalled", "description")
		if l.readKind(); l.c.kind == "" {
			return
		}
		l.readAddress()
		l.readMail()
		l.readFilter()
		l.c.every = w.Duration(l.m, "every", 0, week, 30*time.Second)
		l.c.stalled = w.Duration(l.m, "stalled", 100*time.Millisecond, week, time.Minute)
		channels = append(channels, l.c)
	})
	return channels
}

func (l loader) readKind() {
	switch named := cmp.Or(aliases[l.c.name], l.c.name); {
	case l.m.Get("kind") != nil:
		kind := l.Choice(l.m.Get("kind"), "kind", append(slices.Clone(kinds), "email", "lark")...)
		l.c.kind = cmp.Or(aliases[kind], kind)
	case slices.Contains(kinds, named):
		l.c.kind = named
	case l.m.Get("to") != nil:
		l.c.kind = mailKind
	default:
		l.Need(l.m, "kind", "add kind: with one of "+strings.Join(kinds, ", "))
	}
}

// readAddress quotes no value, since any may be a secret in the wrong place.
func (l loader) readAddress() {
	c := l.c
	c.url, c.connection = l.Label(l.m.Get("url"), "url"), l.Label(l.m.Get("connection"), "connection")
	c.urlVariable, c.secret = l.variable("url_env"), l.variable("secret")
	given := slices.DeleteFunc([]*plan.Node{l.m.Get("url"), l.m.Get("url_env"), l.m.Get("connection")}, func(n *plan.Node) bool { return n == nil })
	const hide = "put it in an environment variable and name that under url_env:, or use a named connection"
	switch u, err := url.Parse(c.url); {
	case len(given) == 0:
		l.Need(l.m, "connection", "say where alerts go, with connection: NAME, url_env: VARIABLE or url:")
	case len(given) > 1:
		l.Fail(given[1], "an alert has one address", "keep one of url:, url_env: and connection:")
	case strings.ContainsAny(c.connection, "/@"):
		l.Fail(given[0], "connection is a name, and this is a URL", hide)
	case c.url == "":
	case gaps[c.kind] > 0:
		l.Fail(given[0], "whoever has a "+c.kind+" URL can post to it, so this file may not hold one", hide)
	case location.HoldsSecret(c.url) || strings.Contains(c.url, "${"):
		l.Fail(given[0], "this URL holds a password, a token or a variable, and this file may not", hide)
	case err != nil || !c.fits(u):
		l.Fail(given[0], "this is not a URL for "+c.kind, c.addressMend())
	}
	if c.kind == mailKind || c.kind == slackKind {
		l.refuse("secret")
	}
}

func (l loader) variable(key string) string {
	text := l.Label(l.m.Get(key), key)
	if text != "" && (!variableName.MatchString(text) || strings.HasPrefix(text, "whsec_") || strings.HasPrefix(text, "SEC") && len(text) > 60) {
		l.Fail(l.m.Get(key), key+" is the name of an environment variable, and this is none", "write only the name, as in "+key+": ALERT_"+strings.ToUpper(strings.TrimSuffix(key, "_env")))
	}
	return text
}

func (l loader) refuse(keys ...string) {
	for _, key := range keys {
		if n := l.m.Get(key); n != nil {
			l.Fail(n, key+" means nothing for "+l.c.kind, "remove it")
		}
	}
}

func (l loader) readMail() {
	if l.c.kind != mailKind {
		l.refuse("from", "to")
		return
	}
	addresses := func(n *plan.Node, key string) (all []string) {
		text := l.Label(n, key)
		list, err := mail.ParseAddressList(text)
		if text != "" && (err != nil || key == "from" && len(list) > 1) {
			l.Fail(n, key+" cannot be "+fault.Quote(text), "write an address as in ops@example.com, or Ops <ops@example.com>")
		}
		for _, a := range list {
			all = append(all, a.String())
		}
		return all
	}
	l.c.from = cmp.Or(addresses(l.Need(l.m, "from", "add from: with the address that alerts are sent as"), "from")...)
	for _, n := range l.List(l.Need(l.m, "to", "add to: with the addresses that get alerts"), "to", mostRecipients) {
		l.c.to = append(l.c.to, addresses(n, "to")...)
	}
}
