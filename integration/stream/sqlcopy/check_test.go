//go:build integration

package sqlcopy

import (
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// checking starts from a user who may only connect, and a schema that is not there.
func checking(p *place) {
	const password = "open-sesame"
	name := p.options.Capture.Name
	p.sql(p.either("create user "+name+" password '", "create user "+name+" identified by '") + password + "'")
	p.sql(p.either("grant usage on schema "+name, "grant select on "+name+".*") + " to " + name)
	at, err := url.Parse(p.options.Spec.URL)
	must(p.T, err)
	at.User = url.UserPassword(name, password)
	p.options.Spec.URL = at.String()
	p.options.Spec.Into = name + "_more.copy_{table}"
	mend := func() (problems string) {
		s, err := sqlcopy.Open(p.Context(), p.options)
		must(p.T, err)
		defer s.Close()
		findings, err := s.(sink.Checker).Check(p.Context())
		must(p.T, err)
		for _, f := range findings {
			problems += f.Problem
			for _, statement := range f.Statements {
				_, err := p.db.Exec(statement)
				must(p.T, err)
			}
		}
		return problems
	}
	if said := mend(); !strings.Contains(said, "may not make") || strings.Count(said, "there is no") != 1 {
		p.Errorf("the check should name the grant, and the schema once: %s", said)
	}
	if said := mend(); said != "" {
		p.Errorf("its statements left this: %s", said)
	}
	p.expect("select count(*) from information_schema.tables where table_schema in ('"+name+"', '"+name+"_more')", "0")
	must(p.T, p.apply(row(trades(id), "1")))

	p.sql(p.either("revoke delete on @", "revoke delete on "+name+"_more.*") + " from " + name)
	if said := mend(); !strings.Contains(said, "read and write") {
		p.Errorf("the check should miss the right to delete: %s", said)
	}
	must(p.T, p.apply(gone(trades(id), "1")))
}

func wrongPassword(p *place) {
	at, err := url.Parse(p.options.Spec.URL)
	must(p.T, err)
	at.User, at.RawQuery = url.UserPassword(at.User.Username(), "not-this-one"), ""
	p.options.Spec.URL = at.String()
	_, err = sqlcopy.Open(p.Context(), p.options)
	if said := fmt.Sprint(err); !strings.Contains(said, p.either("password authentication failed", "Access denied")) || strings.Contains(said, "TLS") || strings.Contains(said, "not-this-one") {
		p.Errorf("the error should be of the password alone, and not show it: %s", said)
	}
}

// together has several sinks of one database make their table of states at once.
func together(p *place) {
	var sinks []sink.Copy
	for n := range 6 {
		o, named := p.options, *p.options.Spec
		named.Name, o.Spec = fmt.Sprint("copy", n), &named
		s, err := sqlcopy.Open(p.Context(), o)
		must(p.T, err)
		p.Cleanup(s.Close)
		sinks = append(sinks, s)
	}
	var group errgroup.Group
	for _, s := range sinks {
		group.Go(func() error {
			_, err := s.Claim(p.Context())
			return err
		})
	}
	must(p.T, group.Wait())
}
