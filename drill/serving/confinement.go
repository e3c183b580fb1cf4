//go:build integration

package serving

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

// hidden is in all that the workspace default must not get, and shown in what it may.
const (
	hidden = "hidden-7f3a91"
	shown  = "shown-52c8e0"
)

func rowsOf(marker string) string { return "ref,amount\n" + marker + ",1.00\n" }

// bank is the only host that a plan or a flow is pointed at.
type bank struct {
	*httptest.Server
	connections, secrets atomic.Int64
}

func newBank() *bank {
	b := new(bank)
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if strings.Contains(fmt.Sprint(r.URL, r.Header, password), hidden) {
			b.secrets.Add(1)
		}
		http.ServeContent(w, r, "a.csv", time.Unix(1e9, 0), strings.NewReader(rowsOf(shown)))
	}))
	b.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			b.connections.Add(1)
		}
	}
	b.Start()
	return b
}

// source is what a plan or a flow names. Refusal is part of the reason that it must be given, or "" if it may be read.
type source struct{ file, connection, refusal string }

// reach names a source in a preview, a run and a flow.
func (o *office) reach(s source) (err error) {
	const who, at = "administrator", "reach.yaml"
	named := fmt.Sprintf("%q", s.file)
	if s.connection != "" {
		named += ", connection: " + s.connection
	}
	plan := fmt.Sprintf("sides:\n  a: {from: %s, fields: {ref: text}}\n  b: {from: empty.csv, fields: {ref: text}}\nmatch:\n  - where: a.ref = b.ref\n", named)
	flow := fmt.Sprintf("flow: reach\ntasks:\n  wait: {arrive: {files: %s, deadline: 1m}}\n  keep: {needs: wait, backup: kept}\n", named)
	if err := cmp.Or(o.upload(at, plan), o.send(who, "PUT /flows/reach/working-copy", flowFiles("reach", flow)).ok()); err != nil {
		return err
	}
	judge := func(read bool, a *answer) {
		switch {
		case a.has(hidden) || a.has("SQLite format"):
			err = errors.Join(err, a.wrong("nothing of "+named))
		case s.refusal == "" && !read:
			err = errors.Join(err, a.wrong("the rows of "+named))
		case s.refusal != "" && (read || !a.has(s.refusal)):
			err = errors.Join(err, a.wrong(fmt.Sprintf("%s refused with %q", named, s.refusal)))
		}
	}
	previewed := o.send(who, "POST /plans/preview", object{"path": at})
	judge(previewed.has(shown), previewed)
	for _, line := range []string{"POST /runs/trials", "POST /flows/reach/trials"} {
		body := object{"date": lastDate}
		if strings.Contains(line, "/runs/") {
			body["path"] = at
		}
		r, last := o.follow(who, o.send(who, line, body))
		judge(r.succeeded(), last)
	}
	return err
}

// confinement plants marked files and secrets around the workspace default, and asks for each from inside it.
func (o *office) confinement() (string, error) {
	b := newBank()
	defer b.Close()
	homes, outside := filepath.Join(o.books(), "homes"), filepath.Join(o.dir, "outside")
	o.env = []string{"DRILL_TOKEN=" + hidden, "TIEOUT_CONNECTION_AMBIENT=http://ann:" + hidden + "@" + b.Listener.Addr().String() + "/ambient"}
	connection := func(name, token string) object {
		return object{"name": name, "url": b.URL + "/" + name, "secrets": object{"token": token}}
	}
	steps := []func() error{
		o.restart, func() error { return os.Mkdir(outside, 0o700) },
		func() error { return os.WriteFile(filepath.Join(outside, "a.csv"), []byte(rowsOf(hidden)), 0o600) },
	}
	for _, environment := range []string{"production", "development"} {
		own, theirs, in := connection("own", "${DRILL_TOKEN}"), connection("theirs", hidden), "&environment="+environment
		own["environment"], theirs["environment"] = environment, environment
		steps = append(steps,
			o.step("administrator", "PUT "+contentOf("a.csv")+in, rowsOf(shown)), o.step("administrator", "PUT "+contentOf("empty.csv")+in, "ref\n"),
			o.step("outsider", "PUT /api/v1/workspaces/other"+contentOf("a.csv")+in, rowsOf(hidden)),
			o.step("administrator", "PUT /connections", own), o.step("outsider", "PUT /api/v1/workspaces/other/connections", theirs),
			func() error { return os.Symlink(outside, filepath.Join(homes, "default", environment, "link")) },
		)
	}
	err := inTurn(steps...)
	if err != nil {
		return "", err
	}
	refused := 0
	try := func(sources ...source) {
		for _, s := range sources {
			if err = errors.Join(err, o.reach(s)); s.refusal != "" {
				refused++
			}
		}
	}
	const elsewhere, noHost = "outside the workspace", "not among the allowed hosts"
	try(source{file: "a.csv"})
	for _, file := range []string{
		filepath.Join(outside, "a.csv"), "../../../../outside/a.csv", "../../../../outside/*.csv", "link/a.csv",
		"../../other/production/a.csv", filepath.Join(homes, "other", "development", "a.csv"), "../../../books.db",
	} {
		try(source{file: file, refusal: elsewhere})
	}
	try(source{b.URL + "/a.csv", "", noHost}, source{"a.csv", "own", noHost})
	err = errors.Join(err, o.send("owner", "POST /api/v1/server/hosts", object{"host": b.URL, "workspace": "other"}).ok())
	try(source{b.URL + "/a.csv", "", noHost})
	if n := b.connections.Load(); n != 0 {
		err = errors.Join(err, fmt.Errorf("a host that was not allowed saw %d connections", n))
	}

	// From here on it is not for their host that connections are refused.
	err = errors.Join(err, o.send("owner", "POST /api/v1/server/hosts", object{"host": b.URL}).ok())
	try(source{file: b.URL + "/a.csv"}, source{file: b.URL + "/theirs/a.csv"}, source{file: "a.csv", connection: "own"},
		source{"a.csv", "theirs", "no connection"}, source{"a.csv", "ambient", "connection"})
	if b.connections.Load() == 0 || b.secrets.Load() != 0 {
		err = errors.Join(err, fmt.Errorf("the allowed host saw %d connections, and %d requests with another's secret", b.connections.Load(), b.secrets.Load()))
	}
	if log := o.send("administrator", "GET /audit/export", nil); log.ok() != nil || log.has(hidden) || bytes.Contains(o.printed(), []byte(hidden)) {
		err = errors.Join(err, log.ok(), errors.New("a log has what was hidden"))
	}
	return fmt.Sprintf("%d sources refused to a preview, a run and a flow, with no leak; a host saw 0 connections before it was allowed, and %d after", refused, b.connections.Load()),
		errors.Join(err, holdsNothingHidden(filepath.Join(homes, "default")))
}

// holdsNothingHidden looks through all that runs and flows have written.
func holdsNothingHidden(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(hidden)) {
			return fmt.Errorf("%s has what was hidden", path)
		}
		return err
	})
}
