package server_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/accounts"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/routes"
	"github.com/tieout/tieout/internal/server/routes/account"
	"github.com/tieout/tieout/internal/server/servertest"
)

const signinPassword = "plum ledger quay 7"

type signinBody = map[string]any

// signinBrowser keeps its cookies.
type signinBrowser struct {
	s       *servertest.Server
	t       *testing.T
	cookies map[string]string
}

func signinOpen(t *testing.T, s *servertest.Server) *signinBrowser {
	return &signinBrowser{s, t, map[string]string{}}
}

func (b *signinBrowser) gets(status int, method, path string, body any) servertest.Answer {
	b.t.Helper()
	var sent []string
	for name, value := range b.cookies {
		sent = append(sent, name+"="+value)
	}
	got := b.s.Send(servertest.Nobody, method, path, body, "Cookie", strings.Join(sent, "; "))
	for _, c := range got.Cookies() {
		b.cookies[c.Name] = c.Value
	}
	return signinWants(b.t, got, status, "")
}

func signinWants(t *testing.T, got servertest.Answer, status int, says string) servertest.Answer {
	t.Helper()
	if got.StatusCode != status || !strings.Contains(got.Text, says) {
		t.Fatalf("%s %s: %s, not %d with %q: %.600s", got.Request.Method, got.Request.URL.Path, got.Status, status, says, got.Text)
	}
	return got
}

func signinSecret(l *accounts.Link) string { _, secret, _ := strings.Cut(l.URL, "#"); return secret }

func signinInvite(s *servertest.Server, name string) string {
	return signinSecret(servertest.Call(s, servertest.Owner, account.Add, nil, signinBody{"name": name}).Invitation)
}

func TestAPersonFromInvitationToDisabling(t *testing.T) {
	s := servertest.Start(t)
	desk, phone := signinOpen(t, s), signinOpen(t, s)
	link := signinInvite(s, "Li")
	signIn := signinBody{"name": "LI", "password": signinPassword}
	phone.gets(401, "POST", "/api/v1/session", signinBody{"name": "li", "password": ""})
	desk.gets(422, "POST", "/api/v1/links/redeem", signinBody{"secret": link, "password": "password1234"})
	signinWants(t, s.Send("", "POST", "/api/v1/links/redeem", signinBody{"secret": s.Cookie(servertest.Owner).Value, "password": signinPassword}), 404, "link")
	signinWants(t, s.Send("", "GET", "/api/v1/me", nil, "Cookie", "tieout_session="+link), 401, "")
	desk.gets(200, "POST", "/api/v1/links/redeem", signinBody{"secret": link, "password": signinPassword})
	phone.gets(404, "POST", "/api/v1/links/redeem", signinBody{"secret": link, "password": signinPassword})
	signinWants(t, desk.gets(200, "GET", "/", nil), 200, "runs this server: owner")

	phone.gets(200, "POST", "/api/v1/session", signIn)
	var token accounts.NewToken
	bookstest.Must(t, json.Unmarshal([]byte(desk.gets(201, "POST", "/api/v1/account/tokens", signinBody{"label": "a", "scopes": []string{"*:read"}}).Text), &token))
	desk.gets(401, "PUT", "/api/v1/account/password", signinBody{"current": "not it", "password": signinPassword + "8"})
	desk.gets(200, "PUT", "/api/v1/account/password", signinBody{"current": signinPassword, "password": signinPassword + "8"})
	phone.gets(401, "GET", "/api/v1/me", nil)
	phone.gets(401, "POST", "/api/v1/session", signIn)
	desk.gets(200, "GET", "/api/v1/me", nil)

	reset := func() string {
		return signinSecret(servertest.Call(s, servertest.Owner, account.Reset, &account.Named{Name: "LI"}, nil))
	}
	replaced, latest := reset(), reset()
	phone.gets(404, "POST", "/api/v1/links/inspect", signinBody{"secret": replaced})
	phone.gets(200, "POST", "/api/v1/links/redeem", signinBody{"secret": latest, "password": signinPassword})
	desk.gets(401, "GET", "/api/v1/me", nil)
	signinWants(t, s.Send(token.Secret, "GET", "/api/v1/me", nil), 200, `"name":"li"`)

	for _, disabled := range []bool{true, false} {
		signinWants(t, s.Send(servertest.Owner, "PATCH", "/api/v1/accounts/li", signinBody{"disabled": disabled}), 200, "")
		phone.gets(401, "GET", "/api/v1/me", nil)
		signinWants(t, s.Send(token.Secret, "GET", "/api/v1/me", nil), 401, "")
		desk.gets(map[bool]int{true: 403, false: 200}[disabled], "POST", "/api/v1/session", signIn)
	}
	session := desk.cookies[accounts.SessionCookie]
	kept := signinEverythingKept(t, s)
	for _, secret := range []string{signinPassword, link, latest, token.Secret, session} {
		if strings.Contains(kept, secret) {
			t.Errorf("the books hold the secret %s", secret)
		}
	}
	desk.gets(200, "DELETE", "/api/v1/session", nil)
	signinWants(t, s.Send("", "GET", "/api/v1/me", nil, "Cookie", "tieout_session="+session), 401, "")
	signinWants(t, s.Send(servertest.Owner, "DELETE", "/api/v1/accounts/li", nil), 409, "disable it")

	var deeds []string
	for _, e := range servertest.Call(s, servertest.Owner, account.Log, &account.LogInput{Account: "li"}, nil).Entries {
		if e.Action != "account.wrong_password" { // these come when their minute is up
			deeds = append(deeds, e.Actor+":"+strings.TrimPrefix(e.Action, "account."))
		}
	}
	const want = "li:sign_out li:sign_in owner:enable owner:disable li:sign_in li:password owner:link owner:link li:password li:token.make li:sign_in li:sign_in li:password owner:link owner:add"
	if got := strings.Join(deeds, " "); got != want {
		t.Errorf("the log has %s", got)
	}
}

func signinEverythingKept(t *testing.T, s *servertest.Server) string {
	var all strings.Builder
	tables, err := books.Tables(t.Context())
	bookstest.Must(t, err)
	bookstest.Must(t, s.Session.ReadWhole(t.Context(), "test", func(tx *books.Tx) error {
		for _, table := range tables {
			if err := tx.EachRow(table, func(row []any) error { return json.NewEncoder(&all).Encode(row) }); err != nil {
				return err
			}
		}
		return nil
	}))
	if !strings.Contains(all.String(), "$argon2id$") {
		t.Fatal("the accounts were not read")
	}
	return all.String()
}

func TestWrongPasswordsAreLimited(t *testing.T) {
	b := signinOpen(t, servertest.Start(t))
	for range 100 { // a slow machine earns more tries as it goes
		got := b.s.Send("", "POST", "/api/v1/session", signinBody{"name": "no such", "password": "guess"})
		if got.StatusCode != http.StatusUnauthorized {
			if signinWants(t, got, 429, "too many attempts"); got.Header.Get("Retry-After") == "" {
				t.Error("there is no Retry-After")
			}
			b.gets(401, "POST", "/api/v1/session", signinBody{"name": "another", "password": "guess"})
			return
		}
	}
	t.Error("none was refused")
}

func TestTheLastAdministratorStays(t *testing.T) {
	s := servertest.Start(t)
	for _, order := range []signinBody{{"name": "invited"}, {"name": "robot", "kind": "system"}} {
		order["server_administrator"] = true
		servertest.Call(s, servertest.Owner, account.Add, nil, order)
	}
	for _, change := range []signinBody{{"disabled": true}, {"server_administrator": false}} {
		signinWants(t, s.Send(servertest.Owner, "PATCH", "/api/v1/accounts/owner", change), 409, "last administrator")
	}
	signinWants(t, s.Send("", "POST", "/api/v1/set-up", signinBody{"secret": "", "name": "eve", "password": signinPassword}), 409, "set up already")
	signinWants(t, s.Send(servertest.Owner, "DELETE", "/api/v1/accounts/invited", nil), 200, "")
	signinWants(t, s.Send(servertest.Owner, "PATCH", "/api/v1/accounts/viewer", signinBody{"server_administrator": true}), 200, "")
	kept := servertest.Call(s, servertest.Owner, account.Reset, &account.Named{Name: servertest.Viewer}, nil)
	signinWants(t, s.Send(servertest.Owner, "PATCH", "/api/v1/accounts/owner", signinBody{"server_administrator": false}), 200, "")
	signinWants(t, s.Send("", "POST", "/api/v1/links/inspect", signinBody{"secret": signinSecret(kept)}), 404, "")
	signinWants(t, s.Send(servertest.Owner, "GET", "/api/v1/accounts", nil), 403, "")
	page := servertest.Call(s, servertest.Viewer, account.List, &account.ListInput{Search: "ER", Paging: api.Paging{After: "approver", Limit: 2}}, nil)
	if len(page.Accounts) != 2 || page.Next != "operator" || page.Accounts[0].Workspaces[0].Roles[0] != "developer" {
		t.Errorf("%+v", page)
	}
}

func TestATokenHasNoMoreThanItsScopesAndItsOwnersRoles(t *testing.T) {
	s := servertest.Start(t)
	_, err := workspace.AddMember(t.Context(), books.Session{Books: s.Books, Workspace: "other", Actor: servertest.Outsider}, servertest.Approver, "approver")
	bookstest.Must(t, err)
	only := func(who, name string) string {
		return servertest.Call(s, who, account.MakeToken, nil, signinBody{"label": "a", "scopes": []string{"*:write"}, "workspace": name}).Secret
	}
	const verify = "/api/v1/workspaces/default/audit/verify"
	for _, c := range []struct {
		token, method, path string
		status              int
		says                string
	}{
		{s.Token(servertest.Approver, "audit:read"), "POST", verify, 200, ""},
		{s.Token(servertest.Approver, "audit:write"), "POST", verify, 200, ""},
		{s.Token(servertest.Approver, "breaks:write"), "POST", verify, 403, "lacks the scope audit:read"},
		{s.Token(servertest.Viewer), "POST", verify, 403, "needs the role"},
		{only(servertest.Approver, "default"), "POST", verify, 200, ""},
		{only(servertest.Approver, "default"), "POST", "/api/v1/workspaces/default.development/audit/verify", 422, "have nothing"},
		{only(servertest.Approver, "other"), "POST", verify, 403, "only for the workspace"},
		{only(servertest.Approver, "other"), "GET", "/api/v1/me", 200, `"workspaces":[{"workspace":"other","roles":["approver"]}]`},
		{only(servertest.Owner, "other"), "GET", "/api/v1/metrics", 403, "only for the workspace"},
		{s.Token(servertest.Owner, "metrics:read"), "GET", "/api/v1/metrics", 200, ""},
		{s.Token(servertest.Viewer, "files:read"), "GET", "/api/v1/me", 200, `"scopes":["files:read"]`},
		{s.Token(servertest.Viewer), "GET", "/w/default/audit", 403, "a token cannot"},
		{s.Token(servertest.Viewer) + "x", "GET", "/api/v1/me", 401, ""},
	} {
		signinWants(t, s.Send(c.token, c.method, c.path, "{}"), c.status, c.says)
	}

	all, reading := s.Token(servertest.Owner), s.Token(servertest.Administrator, "*:read")
	for _, e := range routes.All() {
		r := e.Described()
		if path := strings.Replace(r.Pattern(), "{workspace}", "default", 1); r.InWorkspace() && r.Writes() {
			signinWants(t, s.Send(reading, r.Verb(), path+"?unknown=1", nil), 403, "lacks the scope "+string(r.Area)+":write")
		}
	}
	for _, e := range account.All {
		if r := e.Described(); r.Needs != api.Anyone && r.Writes() {
			signinWants(t, s.Send(all, r.Verb(), r.Pattern(), "{}"), 403, "a token cannot")
		}
	}
}

func TestTokensAreMadeOnceAndRevoked(t *testing.T) {
	s := servertest.Start(t)
	for says, order := range map[string]signinBody{
		"at least one scope": {}, "no scope": {"scopes": []string{"account:write"}}, "AREA:read": {"scopes": []string{"breaks"}}, "cannot last": {"days": 731},
		"not a member": {"scopes": []string{"*:read"}, "workspace": "other"},
	} {
		order["label"] = "a"
		signinWants(t, s.Send(servertest.Viewer, "POST", "/api/v1/account/tokens", order), 422, says)
	}
	order := signinBody{"label": "uploads", "scopes": []string{"files:write"}, "workspace": accounts.Workspace}
	signinWants(t, s.Send(servertest.Owner, "POST", "/api/v1/account/tokens", order), 422, "not a member")
	order["workspace"] = "default"
	signinWants(t, s.Send(servertest.Viewer, "POST", "/api/v1/account/tokens", order, "Idempotency-Key", "k"), 201, `"secret":"tieout_`)
	signinWants(t, s.Send(servertest.Viewer, "POST", "/api/v1/account/tokens", order, "Idempotency-Key", "k"), 409, "not kept")
	signinWants(t, s.Send(servertest.Owner, "POST", "/api/v1/accounts/approver/tokens", order), 403, "is a person")

	erp := account.Named{Name: "erp"}
	servertest.Call(s, servertest.Owner, account.Add, nil, signinBody{"name": "ERP", "kind": "system"})
	signinWants(t, s.Send(servertest.Owner, "POST", "/api/v1/accounts/erp/reset", nil), 409, "cannot sign in")
	made := servertest.Call(s, servertest.Owner, account.MakeTokenFor, &account.TokenInput{Named: erp}, order)
	signinWants(t, s.Send(made.Secret, "GET", "/api/v1/me", nil), 200, `"name":"erp"`)
	if listed := servertest.Call(s, servertest.Owner, account.TokensOf, &account.TokensInput{Named: erp}, nil).Tokens; len(listed) != 1 || listed[0].Used == "" {
		t.Errorf("%+v", listed)
	}
	signinWants(t, s.Send(servertest.Viewer, "DELETE", "/api/v1/account/tokens/"+made.ID, nil), 404, "")
	signinWants(t, s.Send(servertest.Owner, "DELETE", "/api/v1/accounts/erp/tokens/"+made.ID, nil), 200, "")
	signinWants(t, s.Send(made.Secret, "GET", "/api/v1/me", nil), 401, "")
}

func TestOnlyTheServersAdministratorsEnterAWorkspaceWithNoMembers(t *testing.T) {
	s := servertest.Start(t)
	empty := books.Session{Books: s.Books, Workspace: "empty", Actor: "ann"}
	bookstest.Must(t, empty.Write(t.Context(), "test", func(tx *books.Tx) error { _, err := tx.Log("test", "", signinBody{}); return err }))
	enter := func(who, name string, status int) {
		t.Helper()
		signinWants(t, s.Send(who, "POST", "/api/v1/workspaces/"+name+"/audit/verify", "{}"), status, "")
	}
	enter(servertest.Owner, "empty", 200)
	enter(servertest.Administrator, "empty", 403)
	enter(s.Token(servertest.Administrator), "empty", 403)
	enter(servertest.Owner, "unheard-of", 403)
	enter(servertest.Owner, "default", 403)
	signinWants(t, s.Send(servertest.Owner, "GET", "/api/v1/me", nil), 200, `"workspaces":[{"workspace":"empty","roles":["administrator"]}]`)
	if to := signinWants(t, s.Send(servertest.Owner, "GET", "/", nil), 303, "").Header.Get("Location"); to != "/w/empty/today" {
		t.Errorf("/ leads to %s", to)
	}
	_, err := workspace.AddMember(t.Context(), empty, "ann")
	bookstest.Must(t, err)
	enter(servertest.Owner, "empty", 403)
}
