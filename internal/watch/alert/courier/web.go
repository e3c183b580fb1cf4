package courier

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/sink/webhook"
)

// ChatRoom is for a message's lines. Escaped, they stay within Slack's 40,000 characters, and DingTalk's and Feishu's 20 KB.
const ChatRoom = 3_000

// shape is how one service is spoken to.
type shape struct {
	call func(m *Letter, secret string, now time.Time) location.Call
	// codes are where an answer of 200 may have its verdict, which is 0 for success, and words where it says why not.
	codes []string
	words string
	// throttled is the code that asks for a pause.
	throttled int64
}

var shapes = map[string]shape{
	Webhook:  {call: webhookCall},
	Slack:    {call: slackCall},
	DingTalk: {call: dingTalkCall, codes: []string{"errcode"}, words: "errmsg", throttled: 130101},
	Feishu:   {call: feishuCall, codes: []string{"code", "StatusCode"}, words: "msg", throttled: 11232},
}

// Request returns what a web service of some kind is sent.
func (m *Letter) Request(kind, secret string, now time.Time) location.Call {
	call := shapes[kind].call(m, secret, now)
	call.Method = http.MethodPost
	return call
}

func openWeb(c *Address, r *connect.Resolver, at *connect.Connection, secret string) (Sender, error) {
	if c.Kind == Webhook && secret != "" && webhook.Key(secret) == nil {
		return nil, &fault.Error{Place: c.place, Problem: "the secret is not base64 after its whsec_", Mend: webhook.KeyMend}
	}
	endpoint, err := location.OpenEndpoint(r, at, c.place)
	s := shapes[c.Kind]
	return func(ctx context.Context, m *Letter) (time.Duration, error) {
		defer endpoint.Close() // the next message is far off
		answer, wait, err := endpoint.Once(ctx, m.Request(c.Kind, secret, time.Now()))
		if err != nil {
			return wait, err
		}
		if wait, problem := s.verdict(answer); problem != "" {
			return wait, &fault.Error{Place: c.place, Problem: problem, Mend: "check the address, the secret, and the receiver's own settings"}
		}
		return 0, nil
	}, err
}

func (s shape) verdict(a *location.Answer) (wait time.Duration, problem string) {
	if !a.OK() || s.codes == nil {
		return 0, a.Words
	}
	for _, name := range s.codes {
		switch code := gjson.GetBytes(a.Body, name); {
		case !code.Exists():
		case code.String() == "0":
			return 0, ""
		default:
			if code.Int() == s.throttled {
				wait = time.Minute
			}
			return wait, fmt.Sprintf("the service answered with the error %d: %q", code.Int(), gjson.GetBytes(a.Body, s.words).String())
		}
	}
	return 0, "the answer does not say that the message was accepted, so it is not from this service"
}

type object = map[string]any

func body(v any) []byte {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	_ = e.Encode(v) // it holds text and numbers
	return b.Bytes()
}

func webhookCall(m *Letter, secret string, _ time.Time) location.Call {
	text := append(m.JSON(), '\n')
	return location.Call{Body: text, Header: func(h http.Header) { webhook.Sign(h, m.ID, webhook.Key(secret), text) }}
}

var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func slackCall(m *Letter, _ string, _ time.Time) location.Call {
	return location.Call{Body: body(object{"text": slackEscapes.Replace(m.Text(ChatRoom)), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})}
}

func signature(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// dingTalkCall sends text, which has no markup, and mentions only those whom a separate field names.
func dingTalkCall(m *Letter, secret string, now time.Time) location.Call {
	call := location.Call{Body: body(object{"msgtype": "text", "text": object{"content": m.Text(ChatRoom)}})}
	if stamp, secret := strconv.FormatInt(now.UnixMilli(), 10), strings.TrimSpace(secret); secret != "" {
		call.Query = url.Values{"timestamp": {stamp}, "sign": {signature(secret, stamp+"\n"+secret)}}
	}
	return call
}

// feishuCall sends a post, since a text message would obey an <at> in the data.
func feishuCall(m *Letter, secret string, now time.Time) location.Call {
	var paragraphs [][]object
	for _, line := range m.Lines(ChatRoom)[1:] {
		paragraphs = append(paragraphs, []object{{"tag": "text", "text": cmp.Or(line, " ")}})
	}
	all := object{"msg_type": "post", "content": object{"post": object{"en_us": object{"title": m.Subject, "content": paragraphs}}}}
	if stamp, secret := strconv.FormatInt(now.Unix(), 10), strings.TrimSpace(secret); secret != "" {
		all["timestamp"], all["sign"] = stamp, signature(stamp+"\n"+secret, "")
	}
	return location.Call{Body: body(all)}
}
