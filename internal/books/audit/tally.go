package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/wire"
)

// The kinds of thing that the log speaks of. A key is a kind, a colon and a name.
const (
	kindBreak      = "break"
	kindRun        = "run"
	kindRequest    = "approved request"
	kindSettlement = "approved settlement"
	kindPaid       = "paid"
	kindQuarantine = "quarantine entry"
)

// account is what the log last said of a thing, and what the books hold of it. Either may be "".
type account struct {
	kind, name string
	entry      int64
	logged     string
	held       string
	// Of a break, they say which lists could have named it.
	series int64
	date   string
}

// tally brings together all that is said of each thing, in bounded memory.
type tally struct {
	sorter *exchange.Sorter
	count  int64
	body   []byte
}

func (t *tally) add(kind, name string, entry int64, text string, series int64, date string) {
	key := kind + ":" + name
	t.body = wire.AppendText(wire.AppendInt(wire.AppendText(wire.AppendInt(t.body[:0], entry), text), max(series, 0)), date)
	t.count++
	t.sorter.Add(xxh3.HashString(key), column.Int128{}, t.count, key, string(t.body))
}

// log notes an entry's word on a thing. Entries come in order.
func (t *tally) log(entry int64, kind, name, text string) {
	t.add(kind, name, max(entry, 1), text, 0, "")
}

// hold notes what the books have.
func (t *tally) hold(kind, name, text string) { t.add(kind, name, 0, text, 0, "") }

func (t *tally) each(visit func(*account)) {
	sorted := t.sorter.Sort()
	for i := 0; i < sorted.Len(); {
		var a account
		a.kind, a.name, _ = strings.Cut(strings.Clone(sorted.Key(i)), ":")
		for end := sorted.KeyEnd(i); i < end; i++ {
			body := wire.Reader(strings.Clone(sorted.Body(i)))
			if entry := body.Int(); entry != 0 {
				a.entry, a.logged = entry, body.Text()
			} else {
				a.held, a.series, a.date = body.Text(), body.Int(), body.Text()
			}
		}
		visit(&a)
	}
}

func (c *check) compare(a *account) {
	if a.logged == a.held {
		return
	}
	what := a.kind + " " + a.name
	switch a.kind {
	case kindRun:
		what = c.runName(a.name)
	case kindPaid:
		what = c.portionName(a.name)
	}
	switch {
	case a.held == "":
		c.find(a.entry, "%s is no longer in the books", what)
	case a.kind == kindBreak && c.pruning.hides(a):
		c.Unproved++
	case a.logged == "":
		c.find(0, "%s is in the books, but not in the log", what)
	case a.kind != kindBreak && a.kind != kindQuarantine:
		c.find(a.entry, "%s differs from this entry in %s", what, differingFields(a.logged, a.held))
	default:
		c.find(a.entry, "it has %s as %s, but the books have it as %s", what, a.logged, a.held)
	}
}

// fields spells a struct so that differingFields can compare it.
func fields(record any) string {
	text, _ := json.Marshal(record) // these hold only text and numbers
	return string(text)
}

func differingFields(a, b string) string {
	var one, other map[string]json.RawMessage
	_, _ = json.Unmarshal([]byte(a), &one), json.Unmarshal([]byte(b), &other) // fields wrote them
	maps.DeleteFunc(one, func(name string, value json.RawMessage) bool { return string(value) == string(other[name]) })
	return strings.Join(slices.Sorted(maps.Keys(one)), ", ")
}
