package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/feeds"
)

const (
	// The least and the most time between two messages.
	pace, idlePace = 900 * time.Millisecond, 5 * time.Second
	// patience is for a write or a pong.
	patience, pingEvery = 10 * time.Second, 20 * time.Second
)

func isSocket(r *http.Request) bool { return strings.EqualFold(r.Header.Get("Upgrade"), "websocket") }

// seated serves a socket if there is room, for as long as its caller would be let in.
func seated(c *api.Call, e api.Endpoint, also func(*api.Call) error, serve func(context.Context) error) error {
	leave := c.Feeds.Seat(c.Who.Name)
	if leave == nil {
		c.Writer.Header().Set("Retry-After", "5")
		limits := fmt.Sprintf("the server keeps %d sockets open at most, and %d for one account", feeds.MostSockets, feeds.MostSocketsEach)
		return api.Refusal(http.StatusServiceUnavailable, limits, "close some, and try again")
	}
	defer leave()
	return c.While(e, also, serve)
}

// FollowQuery may choose one feed.
type FollowQuery struct {
	Watch   string `query:"watch" doc:"Send this one's whole report"`
	Capture string `query:"capture" doc:"Send this one's whole report"`
}

// Follow pushes the status. A client has no queue: it is sent the latest whenever it has taken the last.
var Follow = &api.Stream[FollowQuery]{
	Route: api.Route{
		ID: "follow-feeds", Path: "/live/socket", Area: api.Live, Needs: api.Viewer, Status: http.StatusSwitchingProtocols,
		Summary: "Have the status of watches and captures pushed over a WebSocket",
		About: "About once a second it sends what list-feeds gives, or with watch or capture what get-watch or get-capture gives, with only the last lag. " +
			"It is closed when the server stops, within seconds of the end of the caller's session, token or membership, and if a message or a ping is not taken in 10 seconds.",
	},
}

func (in *FollowQuery) message(c *api.Call) (func() ([]byte, error), error) {
	kind, name := feeds.Watch, in.Watch
	switch {
	case in.Watch == "" && in.Capture == "":
		return func() ([]byte, error) { return json.Marshal(Listing{Feeds: summaries(c)}) }, nil
	case in.Watch == "":
		kind, name = feeds.Capture, in.Capture
	case in.Capture != "":
		return nil, api.Refusal(http.StatusUnprocessableEntity, "both a watch and a capture are named", "open a socket for each")
	}
	f, err := c.Feeds.Find(c.Session.Workspace, kind, name)
	return func() ([]byte, error) { return f.Report().Encoded() }, err
}

func follow(c *api.Call, in *FollowQuery) error {
	message, err := in.message(c)
	if err != nil {
		return err
	}
	if !isSocket(c.Request) {
		return api.Refusal(http.StatusUpgradeRequired, "this route is a WebSocket", "connect to it as one, or use list-feeds")
	}
	return seated(c, Follow, nil, func(ctx context.Context) error {
		// The door has checked the origin, and knows the server's public name.
		if conn, err := websocket.Accept(c.Writer, c.Request, &websocket.AcceptOptions{InsecureSkipVerify: true}); err == nil { // or Accept has answered
			push(ctx, c.Feeds, conn, message)
		}
		return nil
	})
}

func push(ctx context.Context, all *feeds.Feeds, conn *websocket.Conn, message func() ([]byte, error)) {
	defer func() { _ = conn.CloseNow() }() // the client has gone, or is being dropped
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() { // reading is what sees pongs and the close
		defer end()
		for err := error(nil); err == nil; {
			var said io.Reader
			if _, said, err = conn.Reader(ctx); err == nil {
				_, err = io.Copy(io.Discard, said)
			}
		}
	}()
	await := func(news <-chan struct{}, most time.Duration) bool {
		select {
		case <-news:
		case <-time.After(most):
		case <-all.Stopped():
			end()
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	for pinged := time.Now(); ; {
		news := all.News()
		body, err := message()
		sending, sent := context.WithTimeout(ctx, patience)
		if err == nil {
			err = conn.Write(sending, websocket.MessageText, body)
		}
		if err == nil && time.Since(pinged) > pingEvery {
			pinged, err = time.Now(), conn.Ping(sending)
		}
		if sent(); err != nil || !await(nil, pace) || !await(news, idlePace-pace) {
			return
		}
	}
}
