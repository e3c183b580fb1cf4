package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Timing says when a flow runs. It is stored with each version as JSON, so that a scheduler need not load a flow that is idle.
type Timing struct {
	Cron string `json:"cron,omitempty"`
	// Zone is UTC if it is empty.
	Zone string `json:"timezone,omitempty"`
	// Offset is the days from a slot's own day to its business date.
	Offset int `json:"date_offset,omitempty"`
	// From and Through bound the business dates that slots and files start.
	From    string `json:"from,omitempty"`
	Through string `json:"through,omitempty"`
	Missed  Missed `json:"missed,omitempty"`
	// AtOnce is how many runs may be under way. Zero stands for one.
	AtOnce   int       `json:"at_once,omitempty"`
	Triggers []Trigger `json:"triggers,omitempty"`
}

// Missed says what becomes of slots that could not start on time. If it is empty, they are caught up.
type Missed string

// The ways with missed slots.
const (
	CatchUp Missed = "catch_up"
	Latest  Missed = "latest"
	Skip    Missed = "skip"
)

// Trigger starts a run when files arrive.
type Trigger struct {
	Files      string        `json:"files"`
	Connection string        `json:"connection,omitempty"`
	Marker     string        `json:"marker,omitempty"`
	Every      time.Duration `json:"every"`
	// Days is how far back dates are looked for, if Dated says that the files' names have one.
	Days  int  `json:"days,omitempty"`
	Dated bool `json:"dated,omitempty"`
	// Each says that their names have the partition.
	Each bool `json:"each,omitempty"`
}

// Watching says by when a step must be done, and who hears if it is not, or fails.
type Watching struct {
	// By is a time of day, as in 03:00, and Within a length of time. At most one is set.
	By     string        `json:"by,omitempty"`
	Within time.Duration `json:"within,omitempty"`
	// Alert names channels.
	Alert []string `json:"alert,omitempty"`
}

// MostAtOnce is the limit on a flow's runs that are under way.
const MostAtOnce = 1000

// The keys that these are read from.
var (
	timingKeys   = []string{"schedule", "timezone", "triggers"}
	watchingKeys = []string{"deadline", "alert"}
)

func (l *loader) timing(root *plan.Mapping) (t Timing) {
	if t.Zone = l.Label(root.Get("timezone"), "timezone"); t.Zone != "" && column.LoadZone(t.Zone) == nil {
		l.Fail(root.Get("timezone"), "there is no time zone "+fault.Quote(t.Zone), `write a name such as Asia/Shanghai or UTC, or an offset such as "+08:00"`)
	}
	if n := root.Get("schedule"); n != nil {
		l.schedule(n, &t)
	}
	for _, n := range l.List(root.Get("triggers"), "triggers", 20) {
		t.Triggers = append(t.Triggers, l.trigger(n))
	}
	if f := l.flow; len(f.Required) > 0 && (t.Cron != "" || len(t.Triggers) > 0) {
		l.Fail(root.Get("params"), "the flow starts by itself, so nobody could give the parameter "+f.Required[0]+" a value", "give it a default")
	}
	return t
}

func (l *loader) schedule(n *plan.Node, t *Timing) {
	m := l.Settings(n, "schedule", "cron", "date", "from", "through", "missed", "at_once")
	if t.Cron = strings.Join(strings.Fields(l.Label(m.Get("cron"), "cron")), " "); t.Cron != "" {
		if _, err := parseCron(t.Cron); err != nil {
			l.Fail(m.Get("cron"), "the cron line "+fault.Quote(t.Cron)+" "+err.Error(), `write minute, hour, day of the month, month and weekday, as in "30 1 * * *"`)
		}
	}
	switch text := strings.ToLower(l.Label(m.Get("date"), "date")); text {
	case "", "today":
	case "yesterday":
		t.Offset = -1
	default:
		var err error
		if t.Offset, err = strconv.Atoi(strings.TrimSuffix(text, "d")); err != nil || t.Offset < -366 || t.Offset > 366 {
			l.Fail(m.Get("date"), "date cannot be "+fault.Quote(text), "write today, yesterday, or the days from the slot's own day, as in -2")
		}
	}
	if t.From, t.Through = l.date(m.Get("from"), "from"), l.date(m.Get("through"), "through"); t.Through != "" && t.From > t.Through {
		l.Fail(m.Get("through"), "no date is from "+t.From+" through "+t.Through, "give the earlier date to from")
	}
	t.Missed = Missed(l.Choice(m.Get("missed"), "missed", string(CatchUp), string(Latest), string(Skip)))
	t.AtOnce = int(l.Count(m.Get("at_once"), "at_once", 1, MostAtOnce))
}

func (l *loader) date(n *plan.Node, key string) string {
	text := l.Label(n, key)
	if _, err := time.Parse(time.DateOnly, text); err != nil && text != "" {
		l.Fail(n, key+" cannot be "+fault.Quote(text), "write a date as 2026-11-30")
		return ""
	}
	return text
}

func (l *loader) trigger(n *plan.Node) Trigger {
	m := l.Settings(n, "a trigger", "files", "connection", "marker", "every", "days")
	files := l.Needed(m, "files", `name them, as in files: "in/{date}.csv"`)
	t := Trigger{
		Files: l.Label(files, "files"), Connection: l.Label(m.Get("connection"), "connection"), Marker: l.Label(m.Get("marker"), "marker"),
		Every: l.Duration(m, "every", 100*time.Millisecond, 24*time.Hour, 10*time.Second),
	}
	if t.Files == "" {
		return t
	}
	source := task.Source{Reader: l.Reader, Params: l.flow.Params, Each: len(l.flow.Partitions) > 0}
	source.Text(files, "files")
	for _, name := range l.Placeholders(files) {
		t.Dated, t.Each = t.Dated || name == task.DateValue, t.Each || name == task.PartitionValue
	}
	if location.HoldsSecret(t.Files) {
		l.Fail(files, "the URL has a secret in it, which would be stored with the flow", "put it in a connection, and name that under connection:")
	}
	if days := l.Count(m.Get("days"), "days", 1, 366); t.Dated {
		t.Days = cmp.Or(int(days), 7)
	} else if days != 0 {
		l.Fail(m.Get("days"), "days is for files that have {date} in their names", "remove it")
	}
	return t
}

var hasUnit = regexp.MustCompile(`^[0-9.]+ ?[a-z]`)

func (l *loader) watching(m *plan.Mapping, w Watching) Watching {
	if text := strings.ToLower(l.Label(m.Get("deadline"), "deadline")); text != "" {
		w.By, w.Within = "", 0
		if at, is := task.TimeOfDay(text); is {
			w.By = at.Format("15:04")
		} else if hasUnit.MatchString(text) {
			w.Within = l.Duration(m, "deadline", time.Millisecond, longest, 0)
		} else if text != "none" {
			l.Fail(m.Get("deadline"), "deadline cannot be "+fault.Quote(text), `write a time of day such as "03:00", a length of time such as 2h, or none`)
		}
	}
	if n := m.Get("alert"); n != nil {
		w.Alert = nil
		for _, item := range l.List(n, "alert", 20) {
			name := l.Label(item, "an entry of alert")
			if _, known := l.flow.Channels[name]; known && !slices.Contains(w.Alert, name) {
				w.Alert = append(w.Alert, name)
			} else if !known && name != "" && name != "none" {
				l.Fail(item, "the flow has no channel "+fault.Quote(name), cmp.Or(fault.DidYouMean(name, slices.Sorted(maps.Keys(l.flow.Channels))), "add it under channels:"))
			}
		}
	}
	return w
}
