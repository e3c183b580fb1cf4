// Package follow is a client of a watch's WebSocket, which keeps a copy of one metric through drops and restarts.
package follow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// Message is one from the server.
type Message struct {
	Type    string    `json:"type"` // snapshot, changes or waiting
	Metric  string    `json:"metric"`
	Through time.Time `json:"through"`
	Resume  string    `json:"resume"`
	Columns []Column  `json:"columns"`
	Rows    []Row     `json:"rows"`
	Removed []string  `json:"removed"`
	Why     string    `json:"why"`
}

// Column is one of a metric's.
type Column struct {
	Name, Kind, Role string
	Scale            int
}

// Row is a JSON object, which is decoded only when it is wanted.
type Row struct{ json.RawMessage }

// Key returns its _group, which is the last member.
func (r Row) Key() string {
	text := bytes.TrimSuffix(r.RawMessage, []byte(`"}`))
	return string(text[bytes.LastIndexByte(text, '"')+1:])
}

// Values returns those that are not null, as text.
func (r Row) Values() (map[string]string, error) {
	var members map[string]any
	d := json.NewDecoder(bytes.NewReader(r.RawMessage))
	d.UseNumber()
	err := d.Decode(&members)
	values := map[string]string{}
	for name, value := range members {
		if value != nil {
			values[name] = fmt.Sprint(value)
		}
	}
	return values, err
}

// Copy is a metric as a client holds it. Set Metric and URLs, and call Follow.
type Copy struct {
	Metric string
	// URLs are the watch's processes, such as http://127.0.0.1:7400, which are tried in turn. Token is the watch's, if it has one.
	URLs  []string
	Token string

	Columns []Column
	Rows    map[string]Row // by key
	Through time.Time
	Resume  string
	// Connections and Snapshots count those so far.
	Connections, Snapshots int
}

const (
	retryPause = 100 * time.Millisecond
	mostBytes  = 256 << 20 // of a message
)

// ErrRefused is among the causes of an answer that trying again will not change.
var ErrRefused = errors.New("the watch refuses")

// Follow applies each message and then shows it to more, until that returns false, the context ends or
// the watch refuses. It connects again after any other failure. A later call resumes.
func (c *Copy) Follow(ctx context.Context, more func(*Message) bool) error {
	for try := 0; ; try++ {
		err := c.connect(ctx, c.URLs[try%len(c.URLs)], more)
		if err == nil || errors.Is(err, ErrRefused) {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		}
	}
}

func (c *Copy) connect(ctx context.Context, base string, more func(*Message) bool) error {
	address := strings.TrimSuffix(base, "/") + "/live/metrics/" + url.PathEscape(c.Metric) + "?resume=" + url.QueryEscape(c.Resume)
	options := &websocket.DialOptions{}
	if c.Token != "" {
		options.HTTPHeader = http.Header{"Authorization": {"Bearer " + c.Token}}
	}
	conn, answer, err := websocket.Dial(ctx, address, options)
	if err != nil {
		if answer != nil && answer.StatusCode/100 == 4 {
			said, _ := io.ReadAll(answer.Body) // Dial has read it already
			return fmt.Errorf("%w: %s: %s", ErrRefused, answer.Status, bytes.TrimSpace(said))
		}
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // nothing is left to send
	conn.SetReadLimit(mostBytes)
	for c.Connections++; ; {
		var m Message
		_, body, err := conn.Read(ctx)
		if err == nil {
			err = json.Unmarshal(body, &m)
		}
		if err != nil {
			return err
		}
		if c.apply(&m); !more(&m) {
			return nil
		}
	}
}

func (c *Copy) apply(m *Message) {
	switch m.Type {
	case "snapshot":
		c.Columns, c.Rows = m.Columns, make(map[string]Row, len(m.Rows))
		c.Snapshots++
	case "changes":
	default:
		return
	}
	for _, key := range m.Removed {
		delete(c.Rows, key)
	}
	for _, r := range m.Rows {
		c.Rows[r.Key()] = r
	}
	c.Through, c.Resume = m.Through, m.Resume
}
