//go:build integration

package serving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const password = "nine herons wade upstream"

// office is a server and the people who use it. They have the names that the tables of access give them.
type office struct {
	process
	transport *http.Transport
	cookies   map[string]string
}

type object = map[string]any

// open starts a server, and makes its accounts and workspaces by the links and operations that people use.
func (d *Drill) open(ctx context.Context, name string) (_ *office, err error) {
	o := &office{
		process:   process{ctx: ctx, program: d.Tieout, dir: filepath.Join(d.Work, name)},
		transport: &http.Transport{MaxIdleConnsPerHost: 2 * users}, cookies: map[string]string{},
	}
	defer func() {
		if err != nil {
			err = o.close(err)
		}
	}()
	if err := cmp.Or(os.Mkdir(o.dir, 0o700), o.start()); err != nil {
		return nil, err
	}
	secret, err := o.awaitPrinted(`/set-up#(\S+)\n`)
	if err != nil {
		return nil, err
	}
	if err := o.signIn("owner", "/api/v1/set-up", object{"secret": secret, "name": "owner", "password": password}); err != nil {
		return nil, err
	}
	return o, inTurn(
		o.step("owner", "POST /api/v1/server/workspaces", object{"name": "other", "administrator": "outsider"}),
		o.step("owner", "POST /api/v1/server/workspaces/default/administrators", object{"name": "administrator"}),
		func() error { return cmp.Or(o.invite("outsider"), o.invite("administrator")) },
		func() error {
			return cmp.Or(o.hire("viewer", "viewer"), o.hire("operator", "operator"), o.hire("developer", "developer"), o.hire("approver", "approver"))
		},
	)
}

// close adds the end of the server's log to an error.
func (o *office) close(err error) error {
	o.transport.CloseIdleConnections()
	if err = errors.Join(err, o.stop()); err != nil {
		printed := o.printed()
		return fmt.Errorf("%w\nthe server printed:\n%s", err, printed[max(len(printed)-2<<10, 0):])
	}
	return nil
}

func (o *office) restart() error {
	o.transport.CloseIdleConnections()
	return inTurn(o.stop, o.start)
}

func (o *office) signIn(who, path string, body object) error {
	a := o.send("nobody", "POST "+path, body)
	for _, cookie := range (&http.Response{Header: a.header}).Cookies() {
		if cookie.Name == "tieout_session" {
			o.cookies[who] = cookie.Name + "=" + cookie.Value
			return nil
		}
	}
	return a.wrong("a session")
}

func (o *office) invite(who string) error {
	var added struct{ Invitation struct{ URL string } }
	if err := o.send("owner", "POST /api/v1/accounts", object{"name": who}).into(&added); err != nil {
		return err
	}
	_, secret, _ := strings.Cut(added.Invitation.URL, "#")
	return o.signIn(who, "/api/v1/links/redeem", object{"secret": secret, "password": password})
}

func (o *office) hire(who, role string) error {
	return cmp.Or(o.invite(who), o.send("administrator", "POST /members", object{"name": who, "roles": []string{role}}).ok())
}
