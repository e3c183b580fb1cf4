// Package notice tells people of a flow, through the channels that its file names.
package notice

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/alert/courier"
)

// Channels are a flow's, by name.
type Channels map[string]*Channel

// Channel is a webhook, a chat or some mailboxes.
type Channel struct{ address *courier.Address }

// Read reads the value of channels:, which may be nil.
func Read(r spec.Reader, n *plan.Node) Channels {
	const example = "{kind: slack, url_env: SLACK_URL}"
	channels := Channels{}
	r.Pairs(n, "channels", "ops: "+example, func(key, value *plan.Node) {
		name, c := r.Name(key, "a channel"), new(Channel)
		channels[name] = c      // even if it is wrong, so that its users are not blamed too
		if !value.IsMapping() { // and is not quoted, since it may be a URL with its secret
			r.Fail(key, "the channel "+name+" must be a mapping", "write it as in "+example)
			return
		}
		m := r.Mapping(value, "the channel "+name, slices.Concat(courier.Keys, []string{courier.Webhook, "description"})...)
		c.address = courier.Read(r.Document, m, name, r.Place(key))
	})
	return channels
}

// Message is one notice.
type Message struct {
	// ID is the same however often it is sent.
	ID string
	// Event is a word such as task_failed or deadline_missed.
	Event       string
	Title, Text string
	// Facts are such as the flow, the task and the date.
	Facts map[string]string
}

// Limits on a message, in bytes. What is beyond them is cut.
const (
	longestTitle = 300
	longestText  = 64 << 10
	longestLine  = 1000
)

// body is that of a webhook, so its names are for ever.
type body struct {
	Format int               `json:"notice_format"`
	ID     string            `json:"id"`
	Event  string            `json:"event"`
	Time   time.Time         `json:"time"`
	Title  string            `json:"title"`
	Text   string            `json:"text"`
	Facts  map[string]string `json:"facts"`
}

// Send makes one try.
func (c *Channel) Send(ctx context.Context, r *connect.Resolver, m Message) error {
	send, err := c.address.Open(cmp.Or(r, new(connect.Resolver)))
	if err != nil {
		return err
	}
	b := body{
		Format: 1, ID: "msg_" + digest.Of([]byte(c.address.Name + "/" + m.ID))[:32], // which suits a header and a Message-ID
		Event: m.Event, Time: time.Now().UTC().Truncate(time.Millisecond),
		Title: fault.Shorten(courier.Plain(m.Title), longestTitle), Text: fault.Shorten(m.Text, longestText), Facts: maps.Collect(maps.All(m.Facts)),
	}
	_, err = send(ctx, &courier.Letter{ID: b.ID, Subject: "[tieout] " + strings.TrimPrefix(b.Title, "[tieout] "), Time: b.Time, JSON: b.json, Lines: b.lines})
	return err
}

func (b body) json() []byte {
	text, _ := json.Marshal(b) // it holds only text
	return text
}

func (b body) lines(room int) []string {
	const eachLine = 12 // a chat service wraps every line
	var all []string
	if text := strings.TrimSpace(b.Text); text != "" {
		all = append(strings.Split(text, "\n"), "")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Facts)) {
		all = append(all, name+": "+b.Facts[name])
	}
	lines := []string{""}
	for i, line := range all {
		line = fault.Shorten(courier.Plain(line), longestLine)
		if room -= len(line) + eachLine; room < 0 {
			lines = append(lines, fmt.Sprintf("and %d more lines", len(all)-i))
			break
		}
		lines = append(lines, line)
	}
	return append(lines, "", "Notice "+b.ID+" of "+b.Time.Format("2006-01-02 15:04:05 MST"))
}
