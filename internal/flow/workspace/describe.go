package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

const longestDescription = 1 << 20

// Description is what people say of a table, in both environments. As a change, what is empty stays as it was.
type Description struct {
	Owner   string   `json:"owner,omitempty"`
	About   string   `json:"about,omitempty"`
	Columns []Column `json:"columns,omitempty"`
}

// Declare makes known a table that no flow writes, so that flows may read it.
func Declare(ctx context.Context, s books.Session, table string, d Description) (*Change, error) {
	change := new(Change)
	return change, administer(ctx, s, "catalog.declare", "declare tables", func(tx *books.Tx) error { return change.describe(tx, table, d, true) })
}

// Describe is for an administrator, and for whoever may write the table in production.
func Describe(ctx context.Context, s books.Session, table string, d Description) (*Change, error) {
	change := new(Change)
	return change, s.Write(ctx, "catalog.describe", func(tx *books.Tx) error { return change.describe(tx, table, d, false) })
}

// Forget takes a table out of the catalogue until a task writes it again. Its data and its marks stay.
func Forget(ctx context.Context, s books.Session, table string) (*Change, error) {
	const action = "catalog.forget"
	name, err := oneTable(table)
	if err != nil {
		return nil, err
	}
	change := &Change{Summary: name + " is not in the catalogue"}
	return change, administer(ctx, s, action, "forget tables", func(tx *books.Tx) error {
		described, err := tx.Exec(`DELETE FROM catalog_descriptions WHERE workspace = $1 AND name = $2`, tx.Workspace, name)
		if err != nil {
			return err
		}
		published, err := tx.Exec(`DELETE FROM catalog_publications WHERE workspace = $1 AND name = $2`, tx.Workspace, name)
		if err != nil || described+published == 0 {
			return err
		}
		return change.log(tx, action, name, struct{}{})
	})
}

func oneTable(typed string) (string, error) {
	thing, err := tableName(typed)
	if err == nil && strings.Contains(thing, "*") {
		err = &fault.Error{Problem: fault.Quote(typed) + " is a pattern", Mend: "name one table"}
	}
	return strings.TrimPrefix(thing, access.TablePrefix), err
}

func (c *Change) describe(tx *books.Tx, table string, given Description, declaring bool) error {
	name, err := oneTable(table)
	if err = cmp.Or(ownRules(tx.Workspace), err); err != nil {
		return err
	}
	var d Description
	before, declared, action := "{}", int64(0), "catalog.describe"
	if _, err := tx.Get(`SELECT declared, description FROM catalog_descriptions WHERE workspace = $1 AND name = $2`, []any{tx.Workspace, name}, &declared, &before); err != nil {
		return err
	}
	wasDeclared := declared
	if c.Summary = name + " is described"; declaring {
		c.Summary, declared, action = name+" is declared", 1, "catalog.declare"
	} else if err := mayDescribe(tx, name, given.Columns); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(before), &d); err != nil {
		return err
	}
	d.Owner, d.About = cmp.Or(strings.TrimSpace(given.Owner), d.Owner), cmp.Or(strings.TrimSpace(given.About), d.About)
	for _, column := range given.Columns {
		if err := books.CheckName("a column", column.Name); err != nil {
			return err
		}
		if i := indexOf(d.Columns, column.Name); i >= 0 {
			d.Columns[i].Type, d.Columns[i].About = cmp.Or(column.Type, d.Columns[i].Type), cmp.Or(column.About, d.Columns[i].About)
		} else {
			d.Columns = append(d.Columns, Column{Name: column.Name, Type: column.Type, About: column.About})
		}
	}
	after := encode(d)
	if len(after) > longestDescription {
		return &fault.Error{Problem: "the description of " + name + " is longer than 1 MiB", Mend: "shorten it"}
	} else if after == before && declared == wasDeclared {
		return nil
	}
	if err := tx.Put(`catalog_descriptions (workspace, name, declared, description)`, books.Replacing("workspace, name", "declared, description"), []any{tx.Workspace, name, declared, after}); err != nil {
		return err
	}
	return c.log(tx, action, name, given)
}

func mayDescribe(tx *books.Tx, name string, columns []Column) error {
	rights, err := access.RightsOf(tx, tx.Actor, string(task.Production))
	if err != nil {
		return err
	} else if !rights.May(access.Write, access.TablePrefix+name) {
		return &fault.Error{Problem: fmt.Sprintf("%s has no grant to write %s, and so cannot describe it", fault.Quote(tx.Actor), name), Mend: "ask an administrator", Cause: ErrForbidden}
	}
	listed, err := tx.Get(`SELECT 1 FROM catalog_publications WHERE workspace = $1 AND name = $2 UNION ALL SELECT 1 FROM catalog_descriptions WHERE workspace = $1 AND name = $2`,
		[]any{tx.Workspace, name}, new(int))
	if err != nil || !listed {
		return cmp.Or(err, error(&fault.Error{Problem: "the catalogue has no table " + fault.Quote(name), Mend: "run its flow first, or have an administrator declare it"}))
	}
	known, err := knownColumns(tx, access.TablePrefix+name)
	for _, c := range columns {
		if err == nil && known != nil && !slices.Contains(known, access.Fold(c.Name)) {
			err = &fault.Error{Problem: name + " has no column " + fault.Quote(c.Name), Mend: cmp.Or(fault.DidYouMean(access.Fold(c.Name), known), "see tieout catalog "+name)}
		}
	}
	return err
}
