package breaks

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
)

const (
	viewFormat = 1
	mostViews  = 100 // of one person, and shared ones
	// mostViewBytes keeps a view's address within what browsers and proxies take.
	mostViewBytes = 4000
)

// View is a filter and an order that have a name.
type View struct {
	Name    string `json:"name"`
	Filter  Filter `json:"filter,omitzero"`
	Sort    string `json:"sort,omitempty"`
	Shared  bool   `json:"shared,omitempty" readOnly:"true"`
	SavedBy string `json:"saved_by,omitempty" readOnly:"true"`
}

// Views are the actor's own and then the shared ones, each by name.
type Views struct {
	Views []View `json:"views"`
}

func ownerOf(s books.Session, shared bool) string {
	if shared {
		return ""
	}
	return access.Fold(s.Actor)
}

// ListViews returns all that the actor may use.
func ListViews(ctx context.Context, s books.Session) (*Views, error) {
	all := &Views{[]View{}}
	err := s.Read(ctx, "breaks.views", func(tx *books.Tx) error {
		return tx.Each(`SELECT owner, name, saved_by, sort, filter FROM break_views WHERE workspace = $1 AND owner IN ('', $2) AND format = $3`,
			[]any{tx.Workspace, ownerOf(s, false), viewFormat}, func(scan books.Scan) error {
				var view View
				var owner, filter string
				if err := scan(&owner, &view.Name, &view.SavedBy, &view.Sort, &filter); err != nil {
					return err
				}
				err := json.Unmarshal([]byte(filter), &view.Filter)
				view.Shared = owner == ""
				all.Views = append(all.Views, view)
				return err
			})
	})
	slices.SortFunc(all.Views, func(a, b View) int { return cmp.Or(int(bit(a.Shared)-bit(b.Shared)), strings.Compare(a.Name, b.Name)) })
	return all, err
}

// SaveView stores one, in place of any with its name. Views are no part of the books' record, and are not logged.
func SaveView(ctx context.Context, s books.Session, view View) (*View, error) {
	view.Name, view.SavedBy = strings.TrimSpace(view.Name), s.Actor
	filter, err := json.Marshal(view.Filter)
	if err = cmp.Or(err, books.CheckName("the view's name", view.Name), checkSort(view.Sort), new(view.Filter).check()); err != nil {
		return nil, err
	} else if len(filter) > mostViewBytes {
		return nil, refuse("shorten its texts", "a view's filter takes at most %d bytes", mostViewBytes)
	}
	return &view, s.Write(ctx, "breaks.save_view", func(tx *books.Tx) error {
		tx.Unlogged()
		owner, others := ownerOf(s, view.Shared), 0
		if _, err := tx.Get(`SELECT count(*) FROM break_views WHERE workspace = $1 AND owner = $2 AND name <> $3`, []any{tx.Workspace, owner, view.Name}, &others); err != nil {
			return err
		} else if others >= mostViews {
			return refuse("delete one first", "there are %d views already", mostViews)
		}
		return tx.Put(`break_views (workspace, owner, name, saved_by, format, sort, filter)`, books.Replacing("workspace, owner, name", "saved_by, format, sort, filter"),
			[]any{tx.Workspace, owner, view.Name, s.Actor, viewFormat, view.Sort, string(filter)})
	})
}

// DeleteView removes one of the actor's, or a shared one.
func DeleteView(ctx context.Context, s books.Session, name string, shared bool) error {
	return s.Write(ctx, "breaks.delete_view", func(tx *books.Tx) error {
		tx.Unlogged()
		n, err := tx.Exec(`DELETE FROM break_views WHERE workspace = $1 AND owner = $2 AND name = $3`, tx.Workspace, ownerOf(s, shared), books.Storable(strings.TrimSpace(name)))
		if err == nil && n == 0 {
			return &fault.Error{Problem: "there is no view " + fault.Quote(name), Cause: fault.ErrMissing}
		}
		return err
	})
}

// Choices are the names that a filter can take, each in order.
type Choices struct {
	Plans      []string `json:"plans"`
	Partitions []string `json:"partitions"`
	Sides      []string `json:"sides"`
	Fields     []string `json:"fields"`
	People     []string `json:"people" doc:"The workspace's members"`
}

// ListChoices returns those of the workspace.
func ListChoices(ctx context.Context, s books.Session) (c *Choices, err error) {
	err = s.Read(ctx, "breaks.choices", func(tx *books.Tx) error {
		c = new(Choices)
		series, err := tx.AllSeries("", "")
		if err != nil {
			return err
		}
		for _, one := range series {
			c.Plans, c.Partitions = append(c.Plans, one.Plan), append(c.Partitions, one.Partition)
		}
		shapes, err := tx.Shapes()
		if err != nil {
			return err
		}
		for shape := range maps.Values(shapes) {
			c.Sides = append(c.Sides, shape.Side)
			for _, f := range shape.Fields {
				c.Fields = append(c.Fields, f.Name)
			}
		}
		c.People, err = values[string](tx, sql(`SELECT member FROM workspace_members WHERE workspace = ?`, access.Governing(tx)))
		for _, names := range []*[]string{&c.Plans, &c.Partitions, &c.Sides, &c.Fields, &c.People} {
			*names = slices.Compact(slices.Sorted(slices.Values(append(*names, ""))))[1:] // without the empty name
		}
		return err
	})
	return c, err
}
