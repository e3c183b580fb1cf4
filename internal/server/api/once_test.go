package api

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/accounts"
)

func TestAKeyLetsAChangeHappenOnce(t *testing.T) {
	s := bookstest.New(t)
	services, changes := &Services{Books: s.Books, Log: slog.New(slog.DiscardHandler)}, int64(0)
	send := func(actor, key, body string, secret bool) (int, string) {
		w, r := httptest.NewRecorder(), httptest.NewRequest("POST", "/pay", strings.NewReader(body))
		c := &Call{Context: t.Context(), Services: services, Who: &accounts.Identity{Name: actor}, Session: s, Request: r, Writer: w}
		route := &Route{Method: http.MethodPost, Secret: secret}
		if err := c.once(route, key, func() {
			_, _ = r.Body.Read(make([]byte, 100))
			if body == "refused" {
				c.refuse(route, &fault.Error{Problem: "no"})
				return
			}
			bookstest.Must(t, s.Write(c, "pay", func(tx *books.Tx) (err error) { changes, err = tx.Log("pay", body, nil); return err }))
			if body == "crashes" {
				c.refuse(route, errors.New("after the change"))
				return
			}
			_, _ = c.Writer.Write([]byte("paid " + body))
		}); err != nil {
			c.refuse(route, err)
		}
		return w.Code, w.Body.String()
	}
	for i, step := range []struct {
		actor, key, body string
		secret           bool
		status           int
		says             string
		changes          int64
	}{
		{"ann", "a", "one", false, 200, "paid one", 1},
		{"Ann", "a", "one", false, 200, "paid one", 0},
		{"ann", "a", "two", false, 422, "another request", 0},
		{"bob", "a", "two", false, 200, "paid two", 1},
		{"ann", "b", "refused", false, 422, "no", 0},
		{"ann", "b", "mended", false, 200, "paid mended", 1},
		{"ann", "c", "crashes", false, 500, "mark", 1},
		{"ann", "c", "crashes", false, 409, "has made its change", 0},
		{"ann", "d", "password", true, 200, "paid password", 1},
		{"ann", "d", "password", true, 409, "is not kept", 0},
	} {
		before := changes
		status, text := send(step.actor, step.key, step.body, step.secret)
		if status != step.status || !strings.Contains(text, step.says) || (changes > before) != (step.changes > 0) {
			t.Errorf("step %d: %d %s, with the log from %d to %d", i, status, text, before, changes)
		}
	}
}
