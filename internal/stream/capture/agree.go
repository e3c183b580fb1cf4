package capture

import (
	"fmt"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// fellow is another shard of the same logical table.
type fellow struct {
	origin      string
	established bool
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
	if to.Schema != 0 && shard.Identity(schema) != shard.Identity(to.schema) {
		return source.Stopped(fmt.Sprintf("the key of %s has changed from %s to %s, so its rows cannot be told for those that consumers have", to.origin, shard.Identity(to.schema), shard.Identity(schema)),
			"if the file changed, put it back; or else capture it as a logical table with a new name")
	}
	if to.Schema == 0 {
		if joins, err := s.joins(to, schema); joins || err != nil {
			return err
		}
	}
	// Of two sources that take clashing shapes at once, at least one sees the other's.
	if s.db == nil || to.Wants == 0 {
		s.change(func() { s.want(to, schema) })
	}
	if err := s.flush(s.ctx); err != nil {
		return err
	}
	if err := s.Bus.Sync(s.ctx); err != nil {
		return err
	}
	test, mend := shard.Conflicts, "alter every shard in the same way, and the source goes on by itself"
	if to.Schema == 0 {
		if joins, err := s.joins(to, schema); joins || err != nil {
			return err
		}
		test, mend = shard.Differs, "make them the same, or leave the column out with omit:, or the shard with except:"
	}
	for f, err := range s.fellows(to) {
		if err != nil {
			return err
		}
		// A newcomer that does not fit stops its own source, and no other.
		if problem := f.objection(schema, test); problem != "" && (f.established || to.Schema == 0) {
			return source.Stopped(fmt.Sprintf("in table %s, the shard %s disagrees with %s: %s", to.Table, to.origin, f.origin, problem), mend)
		}
	}
	return nil
}

func (s *session) joins(to *shardState, schema *change.Schema) (bool, error) {
	for f, err := range s.fellows(to) {
		if err != nil || f.established && f.objection(schema, shard.Differs) == "" {
			return err == nil, err
		}
	}
	return false, nil
}

// fellows yields this source's first.
func (s *session) fellows(of *shardState) func(func(*fellow, error) bool) {
	return func(yield func(*fellow, error) bool) {
		visit := func(source string, h *state.Holding) bool {
			for _, other := range h.Shards {
				if other.Table != of.Table || other == of.Shard || !other.Live() || other.Emptied || shard.Silent(other) {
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
		if schema != nil { // it is missing only until its commit shows whole
			f.shapes, f.established = append(f.shapes, schema), other.Schema != 0
		}
	}
	return f, nil
}
