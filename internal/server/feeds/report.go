package feeds

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	capture "github.com/tieout/tieout/internal/stream/status"
	"github.com/tieout/tieout/internal/watch/record"
	watch "github.com/tieout/tieout/internal/watch/status"
)

// lagKept is how many readings a report looks back on.
const lagKept = 300

// State is how a feed is doing.
type State string

// The states.
const (
	Starting State = "starting"
	Running  State = "running"
	Troubled State = "troubled" // it runs, and some part of it cannot go on
	Stopped  State = "stopped"  // no process runs it
	Down     State = "down"     // its file or its bus cannot be read, or it has failed in the server
)

// Summary is a feed in a line.
type Summary struct {
	Kind     Kind      `json:"kind" enum:"watch,capture"`
	Name     string    `json:"name"`
	State    State     `json:"state" enum:"starting,running,troubled,stopped,down" doc:"troubled runs with a part that cannot go on, stopped has no process, and down cannot be read or has failed in the server"`
	Problem  string    `json:"problem,omitempty" doc:"Why it is down, or the first of its troubles"`
	RunsHere bool      `json:"runs_here" doc:"The server runs it"`
	At       time.Time `json:"at" doc:"When this was read"`
	Through  time.Time `json:"through,omitzero" doc:"How far a watch has checked, or the least safe point of a capture"`
	Slowest  string    `json:"slowest_table,omitempty" doc:"The table with the least safe point"`
	HeldBy   string    `json:"held_by,omitempty" doc:"The source that holds that table back"`
	Open     *Open     `json:"open,omitempty" doc:"What a watch has found, if its books can be read"`
}

// Open counts the findings that stand.
type Open struct {
	Breaks      int64 `json:"breaks"`
	Violations  int64 `json:"violations"`
	Quarantined int64 `json:"quarantined"`
	InBooks     bool  `json:"in_books" doc:"They are in the server's own books, so the operations on breaks reach them"`
}

// Lag is how far behind the server's clock a feed was. What was not known is left out.
type Lag struct {
	At      time.Time `json:"at"`
	Read    *int64    `json:"read_ms,omitempty" doc:"Of the least safe point"`
	Checked *int64    `json:"checked_ms,omitempty" doc:"Of what a watch had decided"`
}

// Report is a feed at one moment. One that is down has neither status.
type Report struct {
	Summary
	Watch   *watch.Status   `json:"watch,omitempty"`
	Capture *capture.Status `json:"capture,omitempty"`
	Reads   string          `json:"reads_capture,omitempty" doc:"The name of a watch's capture"`
	Metrics []string        `json:"metrics,omitempty" doc:"The names of a watch's"`
	Unread  string          `json:"books_problem,omitempty" doc:"Why a watch's findings cannot be read"`
	Lag     []Lag           `json:"lag" doc:"The last 300 readings, about a second apart"`

	safe    time.Time
	newest  []*record.Finding
	encoded func() ([]byte, error)
}

// Newest returns the latest open breaks and violations. They are not masked.
func (r *Report) Newest() []*record.Finding { return r.newest }

// Encoded is its JSON with only the last lag, which all sockets share.
func (r *Report) Encoded() ([]byte, error) { return r.encoded() }

// WriteText prints what the status commands do.
func (r *Report) WriteText(w io.Writer) error {
	switch {
	case r.Watch != nil:
		return r.Watch.WriteText(w)
	case r.Capture != nil:
		return r.Capture.WriteText(w, false)
	}
	_, err := fmt.Fprintf(w, "%s is %s.\n%s\n", r.Name, r.State, r.Problem)
	return err
}

func (f *Feed) failed(err error) *Report {
	return &Report{Summary: Summary{State: Down, Problem: f.Hide(err.Error())}}
}

func (f *Feed) publish(r *Report) {
	last, lag := f.Report(), Lag{At: time.Now().UTC().Truncate(time.Millisecond)}
	behind := func(at time.Time) *int64 {
		if at.IsZero() {
			return nil
		}
		return new(max(lag.At.Sub(at).Milliseconds(), 0))
	}
	if lag.Read = behind(r.safe); r.Watch != nil {
		lag.Checked = behind(r.Watch.Checked)
	}
	r.Name, r.Lag = last.Name, slices.Concat(last.Lag[max(len(last.Lag)+1-lagKept, 0):], []Lag{lag})
	f.store(r)
	f.once.Do(func() { close(f.tried) })
}

func (f *Feed) store(r *Report) {
	r.Kind, r.RunsHere, r.At = f.Kind, f.all.options.Run, time.Now().UTC()
	r.encoded = sync.OnceValues(func() ([]byte, error) {
		short := *r
		short.Lag = r.Lag[max(len(r.Lag)-1, 0):]
		return json.Marshal(&short)
	})
	f.report.Store(r)
	close(*f.all.news.Swap(new(make(chan struct{}))))
}
