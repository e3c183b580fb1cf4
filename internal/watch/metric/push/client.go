package push

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
)

// place is where a client stands in one metric.
type place struct {
	*view
	holds token
	// told is the why that it last heard, and sent when it last heard anything else.
	told string
	sent time.Time
}

type client struct {
	*hub
	conn   *websocket.Conn
	places []place
	joined time.Time
}

// stream serves a WebSocket until either end goes.
func (h *hub) stream(w http.ResponseWriter, r *http.Request, views []*view) {
	held := map[string]token{}
	for _, text := range r.URL.Query()["resume"] {
		metric, t := parseToken(text)
		held[metric] = t
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer conn.CloseNow() //nolint:errcheck // the client has gone, or is being dropped
	c := &client{hub: h, conn: conn, joined: time.Now()}
	for _, v := range views {
		c.places = append(c.places, place{view: v, holds: held[v.Name]})
	}
	ctx, cancel := context.WithCancel(h.life)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)() // whoever let the client in may end its stay
	go func() {
		defer cancel()
		// Reading is what sees pongs and the close. What a client says, such as a keep-alive of its own, is passed over.
		for err := error(nil); err == nil; {
			var said io.Reader
			if _, said, err = conn.Reader(ctx); err == nil {
				_, err = io.Copy(io.Discard, said)
			}
		}
	}()
	c.run(ctx)
}

func (c *client) run(ctx context.Context) {
	for pinged := c.joined; ; {
		news := *c.news.Load()
		for i := range c.places {
			if c.bringForward(ctx, &c.places[i]) != nil {
				return
			}
		}
		if time.Since(pinged) > c.pingEvery {
			waiting, cancel := context.WithTimeout(ctx, c.patience)
			err := c.conn.Ping(waiting)
			if cancel(); err != nil {
				return
			}
			pinged = time.Now()
		}
		select {
		case <-news:
		case <-ctx.Done():
			return
		}
	}
}

func (c *client) bringForward(ctx context.Context, p *place) error {
	switch now, why := p.status(); {
	case why != "" && why == p.told:
		return nil
	case why != "", p.told != "" && now.through >= p.holds.through:
	case now.through < p.holds.through && time.Since(c.joined) < c.patience:
		return nil // it has come from a process that was a little ahead of this one
	case now == p.holds && !p.sent.IsZero(), now.sum == p.holds.sum && time.Since(p.sent) < c.idlePace:
		return nil
	}
	m := p.next(p.holds, false)
	if p.told = m.why; m.why == "" {
		p.holds, p.sent = m.to, time.Now()
	}
	return c.flights.write(ctx, m, c.patience, func(ctx context.Context) error { return c.conn.Write(ctx, websocket.MessageText, m.body) })
}
