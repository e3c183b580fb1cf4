package alert

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/watch/alert/courier"
	"github.com/tieout/tieout/internal/watch/job"
)

const token = "T0KEN0123456789"

func sign(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func TestEachServiceIsSignedInItsOwnWay(t *testing.T) {
	hook := newReceiver(t)
	t.Setenv("HOOK", hook.url+"/hook/"+token+"?access_token="+token)
	t.Setenv("KEY", "demo")
	send := func(kind, answer string) request {
		hook.answer.Store(answer)
		if said := try(t, "alerts: {"+kind+": {url_env: HOOK, secret: KEY}}", ""); said != kind+": accepted\n" {
			t.Fatal(said)
		}
		return receive(t, hook.got)
	}
	r := send("webhook", "")
	if h := r.Header; h.Get("Webhook-Signature") != "v1,"+sign("demo", r.ID+"."+h.Get("Webhook-Timestamp")+"."+string(r.body)) || r.Notices[0].Kind != "test" {
		t.Errorf("%v %s", h, r.body)
	}
	r = send("dingtalk", `{"errcode":0,"errmsg":"ok"}`)
	if q := r.URL.Query(); len(q.Get("timestamp")) != 13 || q.Get("sign") != sign("demo", q.Get("timestamp")+"\ndemo") || q.Get("access_token") != token ||
		!strings.HasPrefix(gjson.GetBytes(r.body, "text.content").Str, "[tieout] draw: this is a test") {
		t.Errorf("%v %s", q, r.body)
	}
	r = send("lark", `{"code":0,"msg":"success"}`)
	if stamp := gjson.GetBytes(r.body, "timestamp").Str; len(stamp) != 10 || gjson.GetBytes(r.body, "sign").Str != sign(stamp+"\ndemo", "") || r.URL.Path != "/hook/"+token {
		t.Errorf("%s", r.body)
	}
}

func TestRefusalsAreSeenAndShowNoSecret(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	for _, c := range []struct {
		kind, answer, want string
		status             int64
	}{
		{"dingtalk", `{"errcode":310000,"errmsg":"sign not match ` + token + `"}`, "310000", 200},
		{"dingtalk", `<html>`, "not from this service", 200},
		{"feishu", `{"code":19021,"msg":"sign match fail"}`, "19021", 200},
		{"slack", "no_service /services/" + token, "404", 404},
		{"slack", "slow down /services/" + token, "429", 429},
		{"webhook", "", "302", 302},
	} {
		hook.status.Store(c.status)
		hook.answer.Store(c.answer)
		said := try(t, "alerts: {"+c.kind+": {connection: chat}}", "chat: {url: '"+hook.url+"/services/"+token+"'}")
		if !strings.Contains(said, "not accepted") || !strings.Contains(said, c.want) || strings.Contains(said, token) {
			t.Errorf("%s: %s", c.kind, said)
		}
	}
	if said := try(t, "alerts: {slack: {connection: chat}}", "chat: {url: 'ftp://localhost/"+token+"'}"); !strings.Contains(said, "not a URL for slack") || strings.Contains(said, token) {
		t.Error(said)
	}
}

func TestDataStaysTextWithinEachServicesSize(t *testing.T) {
	m := &message{}
	for i := range 500 {
		text := "<!channel> <at user_id=\"all\"></at>\nBcc: x\u202e" + strings.Repeat(`&"`, 5000)
		m.add("id", &job.Finding{Kind: job.Break, Subject: fmt.Sprint(i, text), Key: text, Detail: text}, open, text, true)
		m.notify(notice{Kind: trouble, State: open, Detail: text})
	}
	m.seal("msg_1", "draw", "ops", time.Unix(0, 0))
	if len(m.Groups) > mostGroups+1 || len(encode(m)) > 1<<20 || m.Summary != "[tieout] draw: a part is in trouble, 500 breaks" {
		t.Errorf("%s, with %d groups in %d bytes", m.Summary, len(m.Groups), len(encode(m)))
	}
	for _, kind := range []string{courier.Slack, courier.DingTalk, courier.Feishu} {
		body := string(m.letter().Request(kind, "", time.Now()).Body)
		if len(body) > 20_000 || strings.Contains(body, `\nBcc`) || strings.Contains(body, "\u202e") || !strings.Contains(body, "Alert msg_1") || !strings.Contains(body, "Examples") ||
			kind == courier.Slack && strings.Contains(body, "<") || kind == courier.Feishu && gjson.Get(body, "msg_type").Str != "post" {
			t.Errorf("%s: %d bytes: %s", kind, len(body), body)
		}
	}
}

func TestTheTextForPeople(t *testing.T) {
	m := &message{}
	for i, f := range append(breaks(0, 1200), job.Finding{Kind: job.Violation, Subject: "pool", Key: "draw=7", Reason: "violated", Detail: "paid is 101", Amount: "1.00", Currency: "EUR"}) {
		m.add(fmt.Sprint("f", i), &f, open, f.Reason, true)
	}
	m.seal("msg_1", "draw", "ops", time.Unix(0, 0))
	want := `[tieout] draw: 1 violation, 1,200 breaks

Findings:
- bank, no_counterpart: 1,200 breaks
- pool, violated: 1 violation

Examples:
- bank id=0: nothing in shop matches it (f0)
- bank id=1: nothing in shop matches it (f1)
- bank id=2: nothing in shop matches it (f2)
- bank id=3: nothing in shop matches it (f3)
- bank id=4: nothing in shop matches it (f4)
- pool draw=7 1.00 EUR: paid is 101 (f1200)
and 1,195 more

Alert msg_1 of 1970-01-01 00:00:00 UTC`
	if got := m.letter().Text(courier.ChatRoom); got != want {
		t.Error(got)
	}
}

func TestMistakesInTheFile(t *testing.T) {
	for settings, want := range map[string]string{
		"https://localhost/" + token:                                     "must be a mapping",
		"{url: 'https://localhost'}":                                     "add kind:",
		"{kind: teams, url_env: A}":                                      "kind",
		"{kind: slack}":                                                  "say where alerts go",
		"{kind: slack, url: 'https://localhost/" + token + "'}":          "may not hold one",
		"{kind: slack, url_env: 'https://localhost/" + token + "'}":      "name of an environment variable",
		"{kind: slack, connection: 'https://localhost/" + token + "'}":   "connection is a name",
		"{kind: slack, url_env: A, connection: b}":                       "one address",
		"{kind: slack, url_env: A, secret: B}":                           "means nothing for slack",
		"{kind: webhook, url: 'https://localhost?token=" + token + "'}":  "holds a password",
		"{kind: webhook, url_env: A, secret: whsec_" + token + "}":       "name of an environment variable",
		"{kind: webhook, url_env: A, only: [brakes]}":                    "list some of",
		"{kind: webhook, url_env: A, subjects: pol}":                     `did you mean "pool"`,
		"{kind: webhook, url_env: A, every: 5}":                          "with its unit",
		"{to: a@b.example, url: 'smtp://localhost'}":                     `lacks the key "from"`,
		"{to: nobody, from: a@b.example, url: 'smtp://localhost'}":       "write an address",
		"{to: a@b.example, from: a@b.example, url: 'https://localhost'}": "smtp://",
	} {
		w := load(t, "invariants: {pool: {}}\nalerts:\n  ops: "+settings, "")
		Read(w)
		if said := fmt.Sprint(w.Err()); !strings.Contains(said, want) || !strings.Contains(said, "draw.yaml:3:") || strings.Contains(said, token) {
			t.Errorf("%s: got %s, want %q", settings, said, want)
		}
	}
}
