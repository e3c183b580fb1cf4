package spec

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// family is a sort of server, as a URL's scheme tells it.
type family string

const (
	postgres family = "postgres"
	mysql    family = "mysql"
	kafka    family = "kafka"
	redis    family = "redis"
	files    family = "s3"
	web      family = "https"
)

var families = map[string]family{
	"postgres": postgres, "postgresql": postgres, "mysql": mysql, "mariadb": mysql, "kafka": kafka, "kafkas": kafka,
	"redis": redis, "rediss": redis, "s3": files, "webhdfs": files, "swebhdfs": files, "http": web, "https": web,
}

// written is an address that may have ranges in it.
type written struct {
	Address
	node   *plan.Node // nil if the address is missing or wrong
	family family     // "" for a connection
	series series
}

// at returns the address of one of the sources that a range stands for.
func (w written) at(step int) Address {
	a := w.Address
	if a.URL != "" {
		a.URL = w.series.at(step)
	} else {
		a.Connection = w.series.at(step)
	}
	return a
}

// address reads url or connection, of one server.
func (l *loader) address(m entry, allowed ...family) written { return l.addresses(m, 0, allowed...) }

// addresses reads url or connection, with ranges of count numbers if that is not 0.
func (l *loader) addresses(m entry, count int, allowed ...family) written {
	n, key := m.Get("connection"), "connection"
	switch {
	case n == nil:
		n, key = l.need(m, "url", "add url:, or connection: with the name of one"), "url"
	case m.Get("url") != nil:
		l.Fail(n, m.what+" has both a url and a connection", "keep one: a URL signs in as the connection with its host does")
		return written{}
	}
	text := l.Label(n, key)
	if text == "" {
		return written{}
	}
	if location.HoldsSecret(text) || strings.Contains(text, "@") && !location.IsURL(text) {
		l.Fail(n, "this address holds a password or a token, and this file may not", "put the server and its credentials in a named connection, and leave them out here")
		return written{}
	}
	w, ok := written{Address: Address{Place: l.Place(n)}, node: n}, false
	if w.series, ok = l.inStep(n, text, count); !ok {
		return written{}
	}
	if key == "connection" {
		if w.Connection = text; location.IsURL(text) {
			l.Fail(n, "connection is a name, and this is a URL", "write url: in its place")
			return written{}
		}
		return w
	}
	for _, step := range []int{0, max(count-1, 0)} {
		var wrong *fault.Error
		if w.family, wrong = checkURL(w.series.at(step), m.what, allowed); wrong != nil {
			l.Fail(n, wrong.Problem, wrong.Mend)
			return written{}
		}
	}
	w.URL = text
	return w
}

// checkURL quotes no more than the scheme, in case the rest is a secret.
func checkURL(text, what string, allowed []family) (family, *fault.Error) {
	var schemes []string
	for scheme, f := range families {
		if slices.Contains(allowed, f) {
			schemes = append(schemes, scheme)
		}
	}
	slices.Sort(schemes)
	example := fmt.Sprintf("write it as in %s://host.example/…", allowed[0])
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "${"):
		return "", &fault.Error{Problem: "variables are not filled in here", Mend: "put the URL in a named connection, and give its name under connection:"}
	case !location.IsURL(text):
		return "", &fault.Error{Problem: "this is not a URL", Mend: example + ", or give a connection's name under connection:"}
	case err != nil || u.Fragment != "" || strings.ContainsAny(u.Host+u.Path, "{}"):
		return "", &fault.Error{Problem: "the URL cannot be read", Mend: example + ", and a range as in {000..999}"}
	case u.Scheme == "hdfs" && slices.Contains(allowed, files):
		return "", &fault.Error{Problem: "HDFS is reached through WebHDFS", Mend: "write webhdfs://host:9870/path, or swebhdfs:// for TLS"}
	case !slices.Contains(schemes, u.Scheme):
		return "", &fault.Error{Problem: fmt.Sprintf("%s cannot be at %s://", what, u.Scheme), Mend: suggest(u.Scheme, schemes, "use one of "+strings.Join(schemes, ", "))}
	case cmp.Or(u.Hostname(), u.Query().Get("host")) == "":
		return "", &fault.Error{Problem: "the URL has no host", Mend: example}
	}
	return families[u.Scheme], nil
}
