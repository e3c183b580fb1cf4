package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// survey is the publication and the wanted tables at one moment.
type survey struct {
	publicationState // with its roster brought up to date
	wanted           []*relation
	stale            bool        // the stored roster is behind
	removed          []*relation // tables that were published, and are not now
}

// survey changes nothing. It is also told of the partitions that the log has named.
func (d *database) survey(ctx context.Context, q querier, logged []partOf) (*survey, error) {
	p, err := d.readPublication(ctx, q)
	if err != nil {
		return nil, err
	}
	s := &survey{publicationState: p}
	return s, d.update(ctx, q, s, logged)
}

func (d *database) update(ctx context.Context, q querier, s *survey, logged []partOf) error {
	all, err := d.listRelations(ctx, q, s.publicationState)
	if err != nil {
		return err
	}
	s.wanted, s.removed = roots(all, d.Wanted), nil
	shapes, err := d.readShapes(ctx, q, oidsOf(s.wanted))
	if err != nil {
		return err
	}
	s.wanted = slices.DeleteFunc(s.wanted, func(r *relation) bool { return shapes[r.oid] == nil })
	userTypes, err := readUserTypes(ctx, q, oidsOf(s.wanted))
	if err != nil {
		return err
	}
	present := make(map[uint32]*relation, len(all))
	for _, r := range all {
		present[r.oid] = r
	}
	fleeting := map[uint32]bool{} // a partition may have come and gone between two surveys
	for _, p := range logged {
		leaf := present[p.leaf]
		fleeting[p.root] = fleeting[p.root] || leaf == nil || leaf.parent == 0
	}
	for _, r := range s.wanted {
		old := s.roster.Tables[r.oid]
		told, err := partsTold(ctx, q, old, r)
		if err != nil {
			return err
		}
		if before := d.lastListed(r.oid); r.member == 0 && (old.Member != 0 || before != nil && before.member != 0) {
			s.removed = append(s.removed, r)
		}
		r.shape, r.userTypes, r.keyed = shapes[r.oid], userTypes[r.oid], d.Keyed != nil && d.Keyed(r.Name)
		now := old.next(r, told && !fleeting[r.oid])
		s.roster.Tables[r.oid], s.stale = now, s.stale || !now.equal(old)
		r.table = &source.Table{Name: r.Name, Columns: r.shape.columns, Key: r.shape.key, ID: now.ID, Warning: warning(r)}
	}
	maps.DeleteFunc(s.roster.Tables, func(oid uint32, _ entry) bool { return present[oid] == nil })
	return nil
}

// partsTold reports whether no rows have come or gone with a partition since the table's entry was made.
func partsTold(ctx context.Context, q querier, old entry, r *relation) (told bool, err error) {
	added, kept := old.gained(r.parts())
	if old.ID == "" || !kept || len(added) == 0 {
		return kept, nil
	}
	// New partitions bring no rows if they are empty, or were made as partitions. Attaching a table
	// rewrites each of its own columns in the catalogue, so none still dates from the command that made its ctid.
	err = q.QueryRow(ctx, `SELECT coalesce(bool_and(c.relfilenode IN (0, c.oid)) AND (bool_and(pg_relation_size(c.oid) = 0) OR bool_and(EXISTS (
			SELECT FROM pg_attribute a JOIN pg_attribute ctid ON ctid.attrelid = a.attrelid AND ctid.attnum = -1
			WHERE a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount > 0 AND a.xmin = ctid.xmin AND a.cmin = ctid.cmin))), false)
		FROM pg_class c WHERE c.oid = ANY($1)`, added).Scan(&told)
	return told, err
}

func (d *database) lastListed(oid uint32) *relation {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.listed[oid]
}

// sound fails if the publication leaves out changes that it should have.
func (d *database) sound(s *survey) error {
	if err := d.unaltered(s.publicationState); err != nil {
		return err
	}
	var found []source.Finding
	for _, r := range s.removed {
		found = append(found, source.Finding{
			Problem:    fmt.Sprintf("the table %s has been taken out of the publication %s, so changes to it are missing", r.Name, d.publication),
			Statements: []string{d.addTable(r)},
		})
	}
	for _, r := range s.wanted {
		found = append(found, d.misPublished(r)...)
	}
	return stopFor(found...)
}

// listing is the answer of Tables, which holds while the catalogue keeps its stamp.
type listing struct {
	tables  []*source.Table
	watched []uint32 // the relations whose columns it rests on
	stamp   int64
}

// Announces is false since the log has no statements.
func (*database) Announces() bool { return false }

func (d *database) Tables(ctx context.Context) ([]*source.Table, error) {
	d.surveying.Lock()
	defer d.surveying.Unlock()
	d.mu.Lock()
	logged, known := slices.Collect(maps.Keys(d.logged)), d.listed != nil
	d.mu.Unlock()

	// The stamp is taken first, so what the survey misses changes the next one.
	stamp, err := d.stamp(ctx, d.last.watched)
	if err != nil {
		return nil, d.explain("list the tables", err)
	}
	if known && stamp == d.last.stamp && len(logged) == 0 {
		return d.last.tables, nil
	}
	s, err := d.survey(ctx, d.pool, logged)
	if err == nil && s.stale && s.owned {
		err = d.revise(ctx, logged, func(_ pgx.Tx, again *survey) error { s = again; return nil })
	} else if err == nil {
		err = d.sound(s)
	}
	if err != nil {
		return nil, d.explain("list the tables", err)
	}

	tables, listed := make([]*source.Table, len(s.wanted)), make(map[uint32]*relation, len(s.wanted))
	d.last = listing{tables: tables, watched: oidsOf(s.wanted), stamp: stamp}
	for i, r := range s.wanted {
		tables[i], listed[r.oid] = r.table, r
		for _, t := range r.userTypes {
			if t.relation != 0 {
				d.last.watched = append(d.last.watched, t.relation)
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listed = listed
	maps.DeleteFunc(d.shapes, func(oid uint32, _ *shape) bool { return listed[oid] == nil })
	for _, p := range logged {
		delete(d.logged, p)
	}
	return tables, nil
}

// revise takes a survey that no other process can overtake, lets edit act on it, and stores its roster.
func (d *database) revise(ctx context.Context, logged []partOf, edit func(pgx.Tx, *survey) error) error {
	return d.editing(ctx, func(tx pgx.Tx) error {
		s, err := d.survey(ctx, tx, logged)
		if err == nil {
			err = d.sound(s)
		}
		if err == nil {
			err = edit(tx, s)
		}
		if err == nil && s.stale && s.owned {
			_, err = tx.Exec(ctx, d.storeRoster(s.roster))
		}
		return err
	})
}
