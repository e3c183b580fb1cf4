package push

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
)

// message is encoded once, for all the clients that stand at one place.
type message struct {
	body []byte
	// to is where it leaves a client. why is set instead if the metric cannot be served.
	to  token
	why string
}

const (
	// A large snapshot serves newcomers for a while, with the changes since, so that a crowd of them shares it.
	largeSnapshot = 256 << 10
	snapshotLife  = 5 * time.Second

	mostCachedBytes    = 4 << 20
	mostCachedMessages = 256
)

// cache has the messages that lead to the view's present state.
type cache struct {
	// changes are by where they start from, and nil for a place from which there is no way.
	changes  map[token]*message
	bytes    int
	snapshot *message
	taken    time.Time
}

func (c *cache) age() {
	if c.changes, c.bytes = nil, 0; c.snapshot != nil && (len(c.snapshot.body) < largeSnapshot || time.Since(c.taken) > snapshotLife) {
		c.snapshot = nil
	}
}

// status returns the present state, or why there is none.
func (v *view) status() (token, string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.why != "" {
		return token{}, v.why
	}
	return v.token(), ""
}

// next returns what brings a client forward from a token. With fresh, that is all the way.
func (v *view) next(from token, fresh bool) *message {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.why != "" {
		return &message{body: append(change.AppendString(append(v.head("waiting"), `,"why":`...), v.why), '}'), why: v.why}
	}
	if m := v.changesSince(from); m != nil {
		return m
	}
	if s := v.cache.snapshot; s == nil || s.to != v.token() && (fresh || s.to.through < from.through || v.changesSince(s.to) == nil) {
		v.cache.snapshot, v.cache.taken = v.snapshot(), time.Now()
	}
	return v.cache.snapshot
}

func (v *view) head(kind string) []byte {
	return change.AppendString([]byte(`{"type":"`+kind+`","metric":`), v.Name)
}

func (v *view) headAtPresent(kind string) []byte {
	body := change.AppendTime(append(v.head(kind), `,"through":"`...), v.through)
	return change.AppendString(append(body, `","resume":`...), v.token().spell(v.Name))
}

func (v *view) changesSince(from token) *message {
	c := &v.cache
	if m, ok := c.changes[from]; ok || from == (token{}) {
		return m
	}
	if c.changes == nil || c.bytes > mostCachedBytes || len(c.changes) >= mostCachedMessages {
		c.changes, c.bytes = map[token]*message{}, 0
	}
	keys, known := v.history.between(from, v.token())
	if c.changes[from] = nil; !known {
		return nil
	}
	var rows, removed []string
	for _, key := range keys {
		if r, ok := v.rows[key]; ok {
			rows = append(rows, r.json)
		} else {
			removed = append(removed, string(change.AppendString(nil, key)))
		}
	}
	m := &message{body: append(appendList(appendList(v.headAtPresent("changes"), "rows", rows), "removed", removed), '}'), to: v.token()}
	c.changes[from], c.bytes = m, c.bytes+len(m.body)
	return m
}

func (v *view) snapshot() *message {
	rows := make([]string, 0, len(v.rows))
	for _, r := range v.rows {
		rows = append(rows, r.json)
	}
	columns, _ := json.Marshal(v.columns()) // they hold only text and numbers
	body := append(append(v.headAtPresent("snapshot"), `,"columns":`...), columns...)
	return &message{body: append(appendList(body, "rows", rows), '}'), to: v.token()}
}

// appendList adds a member whose items are JSON already. It sorts them, so that equal states are spelled alike.
func appendList(dst []byte, name string, items []string) []byte {
	size := len(name) + len(`,"":[]}`)
	for _, item := range items {
		size += len(item) + 1
	}
	slices.Sort(items)
	dst = append(slices.Grow(dst, size), `,"`+name+`":[`...)
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, item...)
	}
	return append(dst, ']')
}

type shownColumn struct {
	Name  string      `json:"name"`
	Kind  change.Kind `json:"kind"`
	Scale int         `json:"scale,omitempty"`
	Role  Role        `json:"role"`
}

func (v *view) columns() (columns []shownColumn) {
	for i, c := range v.schema.Columns {
		role, known := v.Roles[strings.ToLower(c.Name)]
		if slices.Contains(v.schema.Key, i) {
			role = Key
		} else if !known { // another process has another file
			role = Measure
		}
		columns = append(columns, shownColumn{c.Name, c.Kind, c.Scale, role})
	}
	return columns
}

// largestExact is the greatest integer that a float tells from its neighbours.
const largestExact = 1<<53 - 1

func appendRow(dst []byte, columns []change.Column, r change.Row) []byte {
	before := byte('{')
	for _, c := range columns {
		var cell change.Cell
		cell, r = r.Next()
		if c.Kind == change.Integer {
			if n, err := strconv.ParseInt(string(cell), 10, 64); err != nil || n > largestExact || n < -largestExact {
				c.Kind = change.Text
			}
		}
		dst, before = change.AppendValue(append(change.AppendString(append(dst, before), c.Name), ':'), c.Kind, cell), ','
	}
	return append(dst, '}')
}
