package capture

import (
	"fmt"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// fellow is another shard of the same logical table.
type fellow struct {
	origin string
	// shapes are the one that its log has reached, and the one that it is coming to.
	shapes []*change.Schema
}

// objection returns what test finds against every one of the fellow's shapes, or "".
func (f *fellow) objection(schema *change.Schema, test func(this, other *change.Schema) string) (problem string) {
	for _, other := range f.shapes {
		if problem = test(schema, other); problem == "" {
			break
		}
	}
	return problem
}

// agree stops the source if a shard may not take a shape. A new shard must be like one that is there
// already. Shards may then gain and lose columns in turn, but must agree on those that they share.
func (s *session) agree(to *shardState, schema *change.Schema) error {
	if to.schema != nil && shard.Identity(schema) != shard.Identity(to.schema) {
		return source.Stopped(fmt.Sprintf("the key of %s has changed from %s to %s, so its rows cannot be told for those that consumers have", to.origin, shard.Identity(to.schema), shard.Identity(schema)),
			"name the old key in key:, and keep namespace: as it was; or else capture it as a logical table with a new name")
	}
	if to.Schema == 0 {
		return s.enrol(to, schema)
	}
	// Of two sources that take clashing shapes at once, at least one sees the other's.
	if err := s.announce(to, schema); err != nil {
		return err
	}
	for f, err := range s.fellows(to) {
		if err != nil {
			return err
		}
		if problem := f.objection(schema, shard.Conflicts); problem != "" {
			return disagreement(to, f.origin, problem, "alter every shard in the same way, and the source goes on by itself; or alter this one back, and run: tieout capture resync FILE "+s.spec.Name)
		}
	}
	return nil
}

// keepNamespace stops the source if the file has given a shard's rows another namespace. To gain or lose one is a change of shape.
func (s *session) keepNamespace(to *shardState, namespace string) error {
	switch {
	case namespace == to.Namespace || namespace == "" || shard.Silent(to.Shard):
	case to.Namespace == "" || to.schema == nil:
		s.change(func() { to.Namespace, s.out.holding = namespace, true })
	default:
		return source.Stopped(fmt.Sprintf("the namespace of %s has changed from %s to %s, so its rows cannot be told for those that consumers have", to.origin, fault.Quote(to.Namespace), fault.Quote(namespace)),
			"keep namespace: as it was; or else capture it as a logical table with a new name")
	}
	return nil
}

func disagreement(to *shardState, other, problem, mend string) error {
	return source.Stopped(fmt.Sprintf("in table %s, the shard %s disagrees with %s: %s", to.Table, to.origin, other, problem), mend)
}

// announce commits the shape that a shard is coming to, and learns what the other sources have committed.
func (s *session) announce(to *shardState, schema *change.Schema) error {
	if s.db == nil || to.included == nil {
		s.change(func() { s.want(to, schema) })
	}
	if err := s.flush(s.ctx); err != nil {
		return err
	}
	return s.Bus.Sync(s.ctx)
}

// enrol lets a new shard in if it is like its table's model, or like any other shard that is in.
func (s *session) enrol(to *shardState, schema *change.Schema) error {
	var model state.Model
	var shape *change.Schema
	known := func() (bool, error) {
		models, err := state.Modelled.Get(s.View, "")
		if models != nil {
			model = (*models)[to.Table]
			shape, err = s.View.Schema(model.Schema)
		}
		return shape != nil, err
	}
	if ok, err := known(); err != nil || ok && shard.Differs(schema, shape) == "" {
		return err
	}
	if err := s.announce(to, schema); err != nil {
		return err
	}
	if to.Live() && !to.Emptied { // or else it might wait for a model in vain
		if err := s.await(s.ctx, "it is waiting for the keeper of safe points", known); err != nil {
			return err
		}
	}
	if shape == nil || model.Shard.String() == to.origin || shard.Differs(schema, shape) == "" {
		return nil
	}
	for f, err := range s.fellows(to) {
		if err != nil || len(f.shapes) > 0 && f.objection(schema, shard.Differs) == "" {
			return err
		}
	}
	return disagreement(to, model.Shard.String(), shard.Differs(schema, shape),
		"make them the same, or leave the column out with omit:, or the shard with except:; if it was written to as it is, keep that except: until the source has gone past those rows")
}

// fellows yields the shards that have been let in, this source's first.
func (s *session) fellows(of *shardState) func(func(*fellow, error) bool) {
	return func(yield func(*fellow, error) bool) {
		visit := func(source string, h *state.Holding) bool {
			for _, other := range h.Shards {
				if other.Table != of.Table || other == of.Shard || other.Schema == 0 || !shard.Counts(other) {
					continue
				}
				f, err := s.fellow(source, other)
				if !yield(f, err) {
					return false
				}
			}
			return true
		}
		if !visit(s.spec.Name, s.holding) {
			return
		}
		for _, name := range of.table.Sources {
			h, err := state.Holdings.Get(s.View, name)
			if err != nil {
				yield(nil, err)
				return
			}
			if h != nil && name != s.spec.Name && !visit(name, h) {
				return
			}
		}
	}
}

func (s *session) fellow(source string, other *state.Shard) (*fellow, error) {
	f := &fellow{origin: state.Place{Source: source, Name: other.Name}.String()}
	for _, id := range []change.SchemaID{other.Schema, other.Wants} {
		schema, err := s.View.Schema(id)
		if err != nil {
			return nil, err
		}
		if schema != nil { // this source's own is missing until it is committed
			f.shapes = append(f.shapes, schema)
		}
	}
	return f, nil
}
