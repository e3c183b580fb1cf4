package sqlcopy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

func (r *replica) Scan(ctx context.Context, s *change.Schema, visit func(*change.Change) error) error {
	p, err := r.readable(ctx, s)
	if p == nil {
		return err
	}
	return r.read(ctx, p, s, "true", nil, visit)
}

func (r *replica) Find(ctx context.Context, s *change.Schema, identities []change.Row, visit func(*change.Change) error) error {
	p, err := r.readable(ctx, s)
	if p == nil {
		return err
	}
	var wanted sink.Step
	for _, identity := range identities {
		row := sink.Identified(s, identity)
		wanted = append(wanted, &row)
	}
	for rows := range slices.Chunk(wanted, r.matchedAtOnce()) {
		condition, args, err := r.match(p, rows)
		if err == nil {
			err = r.read(ctx, p, s, condition, args, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readable returns nil if the table is not there.
func (r *replica) readable(ctx context.Context, s *change.Schema) (*plan, error) {
	t, err := r.copyOf(ctx, r.db, s)
	if err != nil || t.columns == nil {
		return nil, r.explain("reading table "+t.name, err)
	}
	if err := t.suits(s); err != nil {
		return nil, err
	}
	return r.planOf(t, s), nil
}

// scanned tells null from empty, as sql.RawBytes does not always.
type scanned struct {
	value []byte
	null  bool
}

func (s *scanned) Scan(from any) error {
	switch s.null = from == nil; from := from.(type) {
	case nil:
	case []byte:
		s.value = append(s.value[:0], from...)
	case string:
		s.value = append(s.value[:0], from...)
	default:
		return fmt.Errorf("a value came as a %T, and not as text", from)
	}
	return nil
}

func (r *replica) read(ctx context.Context, p *plan, s *change.Schema, condition string, args []any, visit func(*change.Change) error) error {
	values, width := make([]scanned, len(p.fields)), len(s.Columns)
	var present []*field
	var into []any
	for i := range p.fields[:width+1] {
		if values[i].null = true; p.fields[i].column != nil {
			present, into = append(present, &p.fields[i]), append(into, &values[i])
		}
	}
	query := "select " + list(present, func(_ int, f *field) string { return r.reading(f.column) }) + " from " + p.quoted + " where " + condition

	var visitErr error
	var spelled []byte
	c := change.Change{Op: change.Read, Schema: s}
	err := eachRow(ctx, r.db, query, args, into, func() error {
		c.After = c.After[:0]
		for i := range width {
			if values[i].null {
				c.After = change.AppendNull(c.After)
				continue
			}
			spelled = p.fields[i].appendRead(spelled[:0], values[i].value)
			c.After = change.Append(c.After, spelled)
		}
		if c.Key = change.Pick(c.Key[:0], c.After, s.Key); c.Namespace != string(values[width].value) {
			c.Namespace = string(values[width].value)
		}
		visitErr = visit(&c)
		return visitErr
	})
	if visitErr != nil && errors.Is(err, visitErr) {
		return err
	}
	return r.explain("reading table "+p.name, err)
}
