//go:build integration

package serving

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tieout/tieout/internal/server/accesstable"
	"github.com/tieout/tieout/internal/server/console"
)

// accessTables is as seen from the repository's root.
const accessTables = "internal/server/testdata/access"

const (
	ordersPlan = `name: %s
sides:
  shop: {from: shop.csv, fields: {ref: text, merchant: text, total: decimal(2)}, amount: total, currency: 'EUR'}
  bank: {from: bank.csv, fields: {ref: text, paid: decimal(2)}, amount: paid, currency: 'EUR'}
match:
  - where: [shop.ref = bank.ref, shop.total = bank.paid]
`
	ordersTerms = `name: marketplace
sources: [{plan: orders, side: shop, payer: acquirer, payee: merchant}]
parties:
  acquirer: {iban: DE89370400440532013000}
  acme: {iban: NL91ABNA0417164300}
`
)

// record runs a plan that has one match and so many breaks.
func (o *office) record(plan string, breaks int) error {
	shop, at := []byte("ref,merchant,total\nA,acme,100.00\n"), "reconciliations/"+plan
	for i := range breaks {
		shop = fmt.Appendf(shop, "B%d,acme,%d.00\n", i, i+1)
	}
	if err := o.upload(at+"/plan.yaml", fmt.Sprintf(ordersPlan, plan), at+"/shop.csv", string(shop), at+"/bank.csv", "ref,paid\nA,100.00\n"); err != nil {
		return err
	}
	_, err := o.finish("operator", "POST /runs", object{"path": at + "/plan.yaml", "date": lastDate})
	return err
}

// furnish gives the workspace default one of each thing, which so has the ID 1.
func (o *office) furnish() error {
	return inTurn(
		func() error { return cmp.Or(o.record("orders", 3), o.upload("terms/marketplace.yaml", ordersTerms)) },
		o.step("operator", "POST /settlements", object{"path": "terms/marketplace.yaml", "through": lastDate}),
		o.step("operator", "POST /breaks/write-off", object{"filter": object{"min_amount": "3"}, "note": "too old"}),
		func() error { return o.release("night", "Waits.", "The first.") },
	)
}

func (o *office) operations() ([]accesstable.Operation, error) {
	a := o.send("nobody", "GET /api/v1/openapi.json", nil)
	operations, err := accesstable.Operations(a.body)
	return operations, cmp.Or(a.ok(), err)
}

func (o *office) roles() (string, error) {
	table, err := accesstable.Read(accessTables)
	operations, unlisted := o.operations()
	if err = cmp.Or(err, unlisted); err != nil {
		return "", err
	}
	send := func(who, method, path string) (int, error) {
		a := o.send(who, method+" "+root+path, nil)
		return a.status, a.err
	}
	pages := console.Pages()
	return fmt.Sprintf("%d operations answer %d callers as the tables say; %d pages and parts, for an outsider and nobody", len(operations), len(accesstable.Callers), len(pages)),
		errors.Join(table.Check(operations, send), accesstable.CheckPages(pages, send))
}

// strangers asks for the things of one workspace by their IDs, in another where the caller may do anything.
func (o *office) strangers() (string, error) {
	page, err := o.breaks("plan=orders")
	if err != nil || len(page.Breaks) == 0 {
		return "", cmp.Or(err, errors.New("there is no break"))
	}
	id, asked := page.Breaks[0].ID, 0
	missing := func(own, theirs, path string, body any) {
		asked++
		err = errors.Join(err, o.send("outsider", theirs+path, body).is(http.StatusNotFound), o.send("administrator", own+path, body).ok())
	}
	for _, path := range []string{
		"/breaks/" + id, "/breaks/" + id + "/counterparts", "/break-requests/1", "/runs/1", "/result?run=1", "/result/download?run=1",
		"/result?plan=orders&date=" + lastDate, "/settlements/1", "/settlements/1/journal", "/flows/night", "/flows/night/versions/1",
		"/flows/night/working-copy", "/flow-runs/1", "/flow-runs/1/attempts", contentOf("reconciliations/orders/shop.csv"),
	} {
		missing("GET ", "GET /api/v1/workspaces/other", path, nil)
	}
	for _, path := range []string{"/breaks/" + id, "/runs/1", "/settlements/1", "/flows/night", "/flow-runs/1"} {
		missing("GET /w/default", "GET /w/other", path, nil)
	}
	missing("POST ", "POST /api/v1/workspaces/other", "/breaks/comment", object{"ids": []string{id}, "note": "seen"})
	missing("POST ", "POST /api/v1/workspaces/other", "/break-requests/reject", object{"ids": []string{"1"}, "note": "seen", "dry_run": true})
	return fmt.Sprintf("%d requests by ID succeed in their own workspace, and are not found in another", asked), err
}

// sockets finds the WebSockets by trying every live route.
func (o *office) sockets() (string, error) {
	operations, err := o.operations()
	found := 0
	for _, op := range operations {
		shake := func(who, origin string) *answer {
			return o.send(who, "GET "+op.Path, nil, "Origin", origin,
				"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "c2l4dGVlbiBieXRlIGtleQ==")
		}
		if op.Method != http.MethodGet || !slices.Contains(op.Tags, "live") || shake("viewer", o.url).status != http.StatusSwitchingProtocols {
			continue
		}
		found++
		err = errors.Join(err, shake("nobody", o.url).is(http.StatusUnauthorized), shake("outsider", o.url).is(http.StatusForbidden))
		for _, origin := range otherOrigins {
			err = errors.Join(err, shake("viewer", origin).is(http.StatusForbidden))
		}
	}
	if found == 0 {
		err = errors.Join(err, errors.New("no live route opens one"))
	}
	return fmt.Sprintf("%d open for a member, and refuse an outsider, nobody and other sites", found), err
}

// otherOrigins are only ever the text of a header. The last is the same site to a browser, which sends it the cookie.
var otherOrigins = []string{"https://elsewhere.example", "null", "http://127.0.0.1:1"}

func (o *office) otherSites() (string, error) {
	page, err := o.breaks("plan=orders")
	if err != nil || len(page.Breaks) == 0 {
		return "", cmp.Or(err, errors.New("there is no break"))
	}
	const note = "from a page"
	comment := func(headers ...string) *answer {
		return o.send("operator", "POST /breaks/comment", object{"ids": []string{page.Breaks[0].ID}, "note": note}, headers...)
	}
	for _, origin := range otherOrigins {
		err = errors.Join(err, comment("Origin", origin).is(http.StatusForbidden), comment("Origin", origin, "Content-Type", "text/plain").is(http.StatusForbidden))
	}
	err = errors.Join(err, comment("Sec-Fetch-Site", "cross-site").is(http.StatusForbidden), comment("Sec-Fetch-Site", "same-site").is(http.StatusForbidden),
		comment("Host", "elsewhere.example", "Origin", "http://elsewhere.example").is(http.StatusMisdirectedRequest))
	before, unread := o.story(page.Breaks[0].ID)
	err = errors.Join(err, unread, comment("Origin", o.url, "Sec-Fetch-Site", "same-origin").ok())
	after, unread := o.story(page.Breaks[0].ID)
	if before.notes(note) != 0 || after.notes(note) != 1 {
		err = errors.Join(err, fmt.Errorf("other sites left %d comments, and with the console's own there are %d", before.notes(note), after.notes(note)))
	}
	return "writes from other origins and by another host name are refused and change nothing; the console's own is taken", errors.Join(err, unread)
}

// guessing gives wrong passwords for an account of its own making.
func (o *office) guessing() (string, error) {
	const most = 10
	if err := o.invite("forgetful"); err != nil {
		return "", err
	}
	try := func(name, password string) *answer {
		return o.send("nobody", "POST /api/v1/session", object{"name": name, "password": password})
	}
	for tries := range most {
		a := try("forgetful", fmt.Sprint("a wrong password ", tries))
		if a.status == http.StatusUnauthorized {
			continue
		}
		if a.status != http.StatusTooManyRequests || a.header.Get("Retry-After") == "" {
			return "", a.wrong("429 with Retry-After")
		}
		return fmt.Sprintf("429 after %d wrong passwords, also for the right one; others can still sign in", tries),
			errors.Join(try("FORGETFUL", password).is(http.StatusTooManyRequests), try("viewer", password).ok())
	}
	return "", fmt.Errorf("%d wrong passwords in a row were all tried", most)
}
