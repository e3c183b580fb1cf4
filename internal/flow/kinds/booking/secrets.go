package booking

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// secret is a sensitive column that a field reads.
type secret struct {
	task.Protection
	name      string
	isGranted bool
}

func (s secret) isSealed() bool { return s.Seal != nil || s.Sealed }

func (s *sides) secrets(ctx context.Context, q *query, name string) (found []secret, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.protected == nil {
		s.protected = map[task.Table]map[string]task.Protection{}
	}
	for _, c := range q.origins(name) {
		protected, known := s.protected[c.Thing.Table]
		if !known {
			if protected, err = s.run.Guard.Protection(ctx, c.Thing.Table); err != nil {
				return nil, err
			}
			s.protected[c.Thing.Table] = protected
		}
		for _, column := range slices.Sorted(maps.Keys(protected)) {
			if p := protected[column]; c.Name == task.AllColumns || column == task.AllColumns || isHeading(column, c.Name) {
				found = append(found, secret{p, c.Thing.Table.String() + "." + column, shows(p)})
			}
		}
	}
	return found, nil
}

// shows reports whether a value comes back as it went in.
func shows(p task.Protection) bool {
	const sample = "a sample of 0123456789"
	stored := sample
	if p.Seal != nil {
		stored = p.Seal(sample)
	}
	if p.Show == nil {
		return stored == sample
	}
	shown, err := p.Show(stored)
	return err == nil && shown == sample
}

// hidden names a column that the plan reads and that the principal may not see, or is "". Masked values would match
// each other, so rows are always matched by their own, and one that is encrypted is refused without the grant.
func (s *sides) hidden(ctx context.Context, p *plan.Plan) (column string, err error) {
	for _, source := range slices.Concat(p.Sides[plan.Left].Sources, p.Sides[plan.Right].Sources) {
		q := s.queries[queryKey{source.Connection, source.Query}]
		for i := 0; q != nil && i < len(source.Fields); i++ {
			for _, name := range headingsOf(source.Fields[i]) {
				secrets, err := s.secrets(ctx, q, name)
				if err != nil {
					return "", err
				}
				for _, secret := range secrets {
					if !secret.isGranted && (secret.isSealed() || p.WriteBack != nil) {
						return "", s.refusal(&secret, source.Place)
					} else if !secret.isGranted {
						column = "the sensitive column " + secret.name
					}
				}
			}
		}
	}
	return column, nil
}

func (s *sides) refusal(of *secret, at fault.Place) error {
	return task.Final{Err: &fault.Error{
		Place: at, Problem: fmt.Sprintf("the plan reads the sensitive column %s, and %s has no grant to see it", of.name, fault.Quote(s.run.Principal)),
		Mend: "ask an administrator for the grant, or leave the column out of the plan",
	}}
}

func (s *sides) decrypt(of *secret, stored string, at fault.Place) (string, error) {
	if !of.isGranted {
		return "", s.refusal(of, at)
	}
	value, err := of.Show(stored)
	if err != nil {
		return "", &fault.Error{Place: at, Problem: "cannot decrypt " + of.name + ": " + err.Error(), Mend: "select the column as it is, and change it in the plan's rules"}
	}
	return value, nil
}
