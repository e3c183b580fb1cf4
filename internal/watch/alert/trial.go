package alert

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Trial sends a test message, once, and past the outbox.
type Trial struct {
	watch    *spec.Watch
	channels []*channel
}

// NewTrial takes the alerts with some names, or all of them.
func NewTrial(w *spec.Watch, names []string) (*Trial, error) {
	t := &Trial{w, readChannels(w)}
	if err := w.Err(); err != nil {
		return nil, err
	}
	var known []string
	for _, c := range t.channels {
		known = append(known, c.Name)
	}
	if known == nil {
		return nil, &fault.Error{Place: fault.Place{File: w.File}, Problem: "the file has no alerts", Mend: "add one, as in alerts: {ops: {kind: slack, url_env: SLACK_URL}}"}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, &fault.Error{Place: fault.Place{File: w.File}, Problem: "there is no alert " + fault.Quote(name), Mend: cmp.Or(fault.DidYouMean(name, known), "the alerts are "+strings.Join(known, ", "))}
		}
	}
	t.channels = slices.DeleteFunc(t.channels, func(c *channel) bool { return len(names) > 0 && !slices.Contains(names, c.Name) })
	return t, nil
}

// Send prints a line for each channel, and reports whether all accepted.
func (t *Trial) Send(ctx context.Context, out io.Writer) bool {
	accepted := true
	for _, c := range t.channels {
		m := &message{Notices: []notice{{Kind: test, State: open, Detail: "Someone is testing the alert " + c.Name + ". Nothing is wrong."}}}
		m.seal(messageID(rand.Text(), c.Name, 0), t.watch.Title, c.Name, time.Now())
		send, err := c.Open(cmp.Or(t.watch.Args.Resolver, new(connect.Resolver)))
		if err == nil {
			_, err = send(ctx, m.letter())
		}
		if accepted = accepted && err == nil; err != nil {
			fmt.Fprintf(out, "%s: not accepted: %v\n", c.Name, err)
		} else {
			fmt.Fprintf(out, "%s: accepted\n", c.Name)
		}
	}
	return accepted
}
