package push

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
)

//go:embed page
var page embed.FS

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (h *hub) route(mux *http.ServeMux) {
	handle := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-store")
			handler(w, r)
		})
	}
	files := map[string]string{"/{$}": "live.html"}
	for _, file := range []string{"live.css", "live.js", "card.js", "numbers.js"} {
		files["/live/"+file] = file
	}
	for pattern, file := range files {
		handle(pattern, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/"+file) })
	}
	handle("/live/metrics", h.serve)
	handle("/live/metrics/{name}", h.serve)
}

func refuse(w http.ResponseWriter, status int, problem, mend string) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	answer(w, status, fault.Error{Problem: problem, Mend: mend})
}

func answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

func (h *hub) serve(w http.ResponseWriter, r *http.Request) {
	name, names := r.PathValue("name"), r.URL.Query()["metric"]
	if name != "" {
		names = []string{name}
	}
	views := h.views
	if names != nil {
		views = nil
	}
	for _, name := range names {
		v := h.named[strings.ToLower(name)]
		if v == nil {
			known := slices.Sorted(maps.Keys(h.named))
			refuse(w, http.StatusNotFound, "there is no metric "+fault.Quote(name), cmp.Or(fault.DidYouMean(name, known), "the metrics are "+fault.Shorten(strings.Join(known, ", "), 400)))
			return
		}
		if !slices.Contains(views, v) {
			views = append(views, v)
		}
	}
	select {
	case h.seats <- struct{}{}:
		defer func() { <-h.seats }()
	default:
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("this process has its limit of %d clients", h.clients), "try again, or ask another process of the watch")
		return
	}
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		h.stream(w, r, views)
	case name != "":
		h.snapshot(w, r, views[0])
	default:
		h.list(w, views)
	}
}

type listed struct {
	Name    string        `json:"name"`
	Select  string        `json:"select"`
	Columns []shownColumn `json:"columns,omitempty"`
	Groups  int           `json:"groups"`
	Through string        `json:"through,omitempty"`
	Why     string        `json:"why,omitempty"`
	// Quarantined counts the rows that are left out, as of the latest round.
	Quarantined int64 `json:"quarantined"`
}

func (v *view) listed() listed {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.why != "" {
		return listed{Name: v.Name, Select: v.Select, Why: v.why}
	}
	return listed{Name: v.Name, Select: v.Select, Columns: v.columns(), Groups: len(v.rows), Through: string(change.AppendTime(nil, v.through))}
}

func (h *hub) list(w http.ResponseWriter, views []*view) {
	var metrics []listed
	progress, _ := board.Progressed.Get(h.View, "") // one that cannot be read has no figures
	for _, v := range views {
		m := v.listed()
		if progress != nil {
			m.Quarantined = progress.Figures[v.Job]["quarantined"]
		}
		metrics = append(metrics, m)
	}
	answer(w, http.StatusOK, map[string]any{"watch": h.Watch.Title, "metrics": metrics})
}

// snapshot waits a little for a metric that is only just starting.
func (h *hub) snapshot(w http.ResponseWriter, r *http.Request, v *view) {
	waiting, cancel := context.WithTimeout(r.Context(), h.patience)
	defer cancel()
	for news := *h.news.Load(); waiting.Err() == nil; news = *h.news.Load() {
		if _, why := v.status(); why != starting {
			break
		}
		select {
		case <-news:
		case <-waiting.Done():
		}
	}
	m := v.next(token{}, true)
	if m.why != "" {
		refuse(w, http.StatusServiceUnavailable, m.why, "")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(m.body)))
	_ = h.flights.write(r.Context(), m, h.patience, func(ctx context.Context) error { // the caller has gone
		control, cut := http.NewResponseController(w), make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			_ = control.SetWriteDeadline(time.Now()) // it fails only if the connection has
			close(cut)
		})
		_, err := w.Write(m.body)
		if !stop() {
			<-cut
		}
		return err
	})
}
