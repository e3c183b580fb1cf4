// Package breaks is what people and watches do with breaks: find them, own them, and end them.
//
// An operation changes all the breaks that it is given, or none. Doing it again changes nothing. No
// one person can end a break: a match or a write-off is a request, which a second person approves,
// and only while its breaks are exactly as the first one saw them.
package breaks

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// Item is a break as it is shown.
type Item struct {
	ID        string      `json:"id"`
	Version   int64       `json:"version"`
	Workspace string      `json:"workspace"`
	Plan      string      `json:"plan"`
	Partition string      `json:"partition"`
	Live      bool        `json:"live,omitempty"` // a watch found it
	Side      string      `json:"side"`
	Date      string      `json:"date"`
	Lines     string      `json:"lines"`
	State     books.State `json:"state"`
	Pending   bool        `json:"pending"`
	Held      bool        `json:"held,omitempty"` // no run may match it until it is reopened
	Age       int         `json:"age"`            // days, up to today or to its end
	Due       string      `json:"due"`
	EndedOn   string      `json:"ended_on,omitempty"`
	Request   int64       `json:"request,omitempty"` // the one that ended it
	Asked     int64       `json:"pending_request,omitempty" doc:"The request that awaits approval, in a page or a story"`
	Reason    string      `json:"reason"`
	Detail    string      `json:"detail"`
	Key       string      `json:"key"`
	Amount    *string     `json:"amount"`
	Currency  string      `json:"currency"`
	Assignee  string      `json:"assignee"`
	Flag      string      `json:"flag"`
	Fields    Fields      `json:"fields,omitzero"`
}

// Fields are a row's values. In JSON they are an object, in the plan's order.
type Fields []Field

// Field is a value as text, or nil for a null.
type Field struct {
	Name  string
	Value *string
}

// MarshalJSON implements [json.Marshaler].
func (f Fields) MarshalJSON() ([]byte, error) {
	b := bytes.NewBufferString("{")
	encoder := json.NewEncoder(b)
	encoder.SetEscapeHTML(false)
	for i, field := range f {
		if i > 0 {
			b.WriteByte(',')
		}
		_ = encoder.Encode(field.Name) // text always marshals
		b.WriteByte(':')
		_ = encoder.Encode(field.Value)
	}
	return append(b.Bytes(), '}'), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (f *Fields) UnmarshalJSON(text []byte) error {
	*f = nil
	in := json.NewDecoder(bytes.NewReader(text))
	_, err := in.Token()
	for err == nil && in.More() {
		var name json.Token
		if name, err = in.Token(); err == nil {
			*f = append(*f, Field{Name: fmt.Sprint(name)})
			err = in.Decode(&(*f)[len(*f)-1].Value)
		}
	}
	return err
}

func isHeld(b *books.Break) bool {
	return b.State == books.Opened && b.Until == books.Never && b.Place != books.Never
}

// viewer turns breaks into items. Once it has met a series, it runs no statement for that series' breaks.
type viewer struct {
	tx     *books.Tx
	asOf   string
	shapes map[int64]*books.Shape
	series map[int64]*books.Series
	today  map[int64]string
	veils  *access.Veils
}

func newViewer(tx *books.Tx) (*viewer, error) {
	shapes, err := tx.Shapes()
	return &viewer{tx: tx, shapes: shapes, series: map[int64]*books.Series{}, today: map[int64]string{}, veils: access.NewVeils(tx)}, err
}

func (v *viewer) meet(series int64) (err error) {
	if v.series[series] == nil {
		if v.series[series], err = v.tx.SeriesByID(series); err != nil {
			return err
		}
	}
	if _, err := v.veils.Of(v.series[series]); err != nil {
		return err
	}
	if v.asOf != "" {
		v.today[series] = v.asOf
	} else if v.today[series] == "" {
		v.today[series], err = figures.Today(v.tx, v.series[series])
	}
	return err
}

// item has fields only if the break has its cells.
func (v *viewer) item(b *books.Break) (*Item, error) {
	b, err := v.cover(b)
	if err != nil {
		return nil, err
	}
	return v.coveredItem(b)
}

func (v *viewer) coveredItem(b *books.Break) (*Item, error) {
	series, today := v.series[b.Series], v.today[b.Series]
	item := &Item{
		ID: b.ID, Version: b.Version, Workspace: v.tx.Workspace, Plan: series.Plan, Partition: series.Partition, Live: series.Live,
		Side: b.Side, Date: b.Date, Lines: b.Lines, State: b.State, Pending: b.State == books.Opened && today < b.Due, Held: isHeld(b),
		Due: b.Due, EndedOn: b.EndedOn, Request: b.Decision, Reason: b.Reason, Detail: b.Detail, Key: b.Key,
		Currency: b.Currency, Assignee: b.Assignee, Flag: b.Flag,
	}
	if b.EndedOn != "" {
		today = b.EndedOn
	}
	item.Age = max(0, books.DaysBetween(b.Date, today))
	if b.Amount != "" {
		item.Amount = new(b.Amount)
	}
	if b.Cells == "" {
		return item, nil
	}
	var values []*string
	shape := v.shapes[b.Shape]
	if json.Unmarshal([]byte(b.Cells), &values) != nil || shape == nil || len(values) != len(shape.Fields) {
		return nil, fmt.Errorf("the stored fields of break %s are damaged", b.ID)
	}
	item.Fields = make(Fields, len(values))
	for slot, value := range values {
		item.Fields[slot] = Field{shape.Fields[slot].Name, value}
	}
	return item, nil
}

func (v *viewer) items(list []*books.Break) (items []*Item, err error) {
	items = make([]*Item, len(list))
	for i := 0; err == nil && i < len(list); i++ {
		items[i], err = v.item(list[i])
	}
	return items, err
}

// briefs lightens breaks, and returns their items.
func (v *viewer) briefs(list []*books.Break) ([]*Item, error) {
	items := make([]*Item, len(list))
	for i, b := range list {
		b, err := v.cover(b) // while it has the cells, which show what of its key may be seen
		if err != nil {
			return nil, err
		}
		lighten(b)
		if items[i], err = v.coveredItem(b); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// lighten drops what is bulky, so that many breaks fit in memory.
func lighten(b *books.Break) {
	const most = 200
	b.Cells, b.Detail, b.Lines = "", fault.Shorten(b.Detail, most), fault.Shorten(b.Lines, most)
}

func refuse(mend, problem string, args ...any) error {
	return &fault.Error{Problem: fmt.Sprintf(problem, args...), Mend: mend}
}

// conflict is a refusal of what someone else's change has overtaken.
func conflict(mend, problem string, args ...any) error {
	return &fault.Error{Problem: fmt.Sprintf(problem, args...), Mend: mend, Cause: fault.ErrConflict}
}
