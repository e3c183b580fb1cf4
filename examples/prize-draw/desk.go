package main

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// desk receives the watch's alerts, as an operations team's service would.
type desk struct {
	server *http.Server
	secret string

	mu sync.Mutex
	// messages has the ids of those that have come, since one may come twice. Opened counts how often each finding was in one.
	messages  map[string]bool
	summaries []string
	opened    map[string]int
	arrived   chan struct{}
}

// openDesk listens on this machine, and sets the variables that draw.yaml names.
func openDesk(ctx context.Context) (*desk, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &desk{secret: "key-" + rand.Text(), messages: map[string]bool{}, opened: map[string]int{}, arrived: make(chan struct{}, 1)}
	d.server = &http.Server{Handler: d, ReadHeaderTimeout: 10 * time.Second}
	go d.server.Serve(listener) //nolint:errcheck // it ends only when it is closed
	return d, errors.Join(os.Setenv("DRAW_ALERT_URL", "http://"+listener.Addr().String()), os.Setenv("DRAW_ALERT_SECRET", d.secret))
}

func (d *desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 4<<20))
	id, mac := r.Header.Get("Webhook-Id"), hmac.New(sha256.New, []byte(d.secret))
	mac.Write(slices.Concat([]byte(id+"."+r.Header.Get("Webhook-Timestamp")+"."), body))
	if !hmac.Equal([]byte(r.Header.Get("Webhook-Signature")), []byte("v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))) {
		http.Error(w, "the signature is wrong", http.StatusUnauthorized)
		return
	}
	var message struct {
		Summary  string
		Findings []struct{ ID, State string }
	}
	if err = errors.Join(err, json.Unmarshal(body, &message)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.messages[id] {
		return
	}
	d.messages[id], d.summaries = true, append(d.summaries, message.Summary)
	for _, f := range message.Findings {
		if f.State == "open" {
			d.opened[f.ID]++
		}
	}
	select {
	case d.arrived <- struct{}{}:
	default:
	}
}

// await returns once each of some findings has been in an alert, or the context has ended. It returns how often each was, and the alerts' summaries.
func (d *desk) await(ctx context.Context, ids []string) (times []int, summaries []string) {
	for {
		d.mu.Lock()
		times, summaries = nil, slices.Clone(d.summaries)
		for _, id := range ids {
			times = append(times, d.opened[id])
		}
		d.mu.Unlock()
		if !slices.Contains(times, 0) || ctx.Err() != nil {
			return times, summaries
		}
		select {
		case <-d.arrived:
		case <-ctx.Done():
		}
	}
}
