// Package courier carries a message to a signed webhook, Slack, DingTalk, Feishu or some mailboxes.
// A watch's alerts and a flow's notices both go through it. Its errors hold no secret.
package courier

import (
	"cmp"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// The kinds of channel.
const (
	Webhook  = "webhook"
	Mail     = "mail"
	Slack    = "slack"
	DingTalk = "dingtalk"
	Feishu   = "feishu"
)

var (
	kinds   = []string{Webhook, Mail, Slack, DingTalk, Feishu}
	aliases = map[string]string{"email": Mail, "lark": Feishu}
	// gaps keep within each service's rate: one a second, 20 a minute, and 100 a minute.
	gaps         = map[string]time.Duration{Slack: time.Second, DingTalk: 3100 * time.Millisecond, Feishu: 650 * time.Millisecond}
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

const mostRecipients = 100

// Keys are those that Read takes from a mapping.
var Keys = []string{"kind", "url", "url_env", "connection", "secret", "from", "to"}

// Address is where messages go. It never changes.
type Address struct {
	Name, Kind string
	place      fault.Place
	// One of these says where it is.
	url, connection, urlVariable string
	secret                       string // a variable's name
	from                         string
	to                           []string
}

// Gap is the least time between two messages.
func (c *Address) Gap() time.Duration { return gaps[c.Kind] }

type loader struct {
	plan.Document
	m   *plan.Mapping
	url *plan.Node
	c   *Address
}

// Read returns nil if the kind is not known. Where the mapping allows it, webhook: URL gives both the kind and the address.
func Read(d plan.Document, m *plan.Mapping, name string, at fault.Place) *Address {
	l := loader{d, m, cmp.Or(m.Get(Webhook), m.Get("url")), &Address{Name: name, place: at}}
	if l.readKind(); l.c.Kind == "" {
		return nil
	}
	l.readAddress()
	l.readMail()
	return l.c
}

func (l loader) readKind() {
	switch named := cmp.Or(aliases[l.c.Name], l.c.Name); {
	case l.m.Get("kind") != nil:
		kind := l.Choice(l.m.Get("kind"), "kind", append(slices.Clone(kinds), "email", "lark")...)
		l.c.Kind = cmp.Or(aliases[kind], kind)
	case l.m.Get(Webhook) != nil:
		l.c.Kind = Webhook
	case slices.Contains(kinds, named):
		l.c.Kind = named
	case l.m.Get("to") != nil:
		l.c.Kind = Mail
	default:
		l.Need(l.m, "kind", "add kind: with one of "+strings.Join(kinds, ", "))
	}
}

// readAddress quotes no value, since any may be a secret in the wrong place.
func (l loader) readAddress() {
	c := l.c
	c.url, c.connection = l.Label(l.url, "url"), l.Label(l.m.Get("connection"), "connection")
	c.urlVariable, c.secret = l.variable("url_env"), l.variable("secret")
	given := slices.DeleteFunc([]*plan.Node{l.m.Get(Webhook), l.m.Get("url"), l.m.Get("url_env"), l.m.Get("connection")}, func(n *plan.Node) bool { return n == nil })
	const hide = "put it in an environment variable and name that under url_env:, or use a named connection"
	switch u, err := url.Parse(c.url); {
	case len(given) == 0:
		l.Need(l.m, "connection", "say where alerts go, with connection: NAME, url_env: VARIABLE or url:")
	case len(given) > 1:
		l.Fail(given[1], "an alert has one address", "keep one of url:, url_env: and connection:")
	case strings.ContainsAny(c.connection, "/@"):
		l.Fail(given[0], "connection is a name, and this is a URL", hide)
	case c.url == "":
	case gaps[c.Kind] > 0:
		l.Fail(given[0], "whoever has a "+c.Kind+" URL can post to it, so this file may not hold one", hide)
	case location.HoldsSecret(c.url) || strings.Contains(c.url, "${"):
		l.Fail(given[0], "this URL holds a password, a token or a variable, and this file may not", hide)
	case err != nil || !c.fits(u):
		l.Fail(given[0], "this is not a URL for "+c.Kind, c.addressMend())
	}
	if c.Kind == Mail || c.Kind == Slack {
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
			l.Fail(n, key+" means nothing for "+l.c.Kind, "remove it")
		}
	}
}

func (l loader) readMail() {
	if l.c.Kind != Mail {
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
