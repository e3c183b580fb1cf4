package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

const marksFormat = 1

// marks is stored in the warehouse beside the position.
type marks struct {
	Format int `json:"format"`
	// Kafka tells a position on another kind of bus from one that is damaged.
	Kafka  bool            `json:"kafka,omitempty"`
	Tables map[string]mark `json:"tables"`
}

type mark struct {
	Stage stage `json:"stage,omitempty"`
	// Done is the safe point that the table is at. The position may be before changes up to it.
	Done int64 `json:"done,omitempty"`
	// Floor is the least safe point by which a table that is being filled has all its rows.
	Floor int64 `json:"floor,omitempty"`
}

// stage is how far a table is with being filled. They are stored, so that a load that keeps failing asks for the rows once.
type stage string

const (
	current stage = ""
	void    stage = "void"    // it must start afresh
	owed    stage = "owed"    // its stream is followed, and all its rows are yet to be published there
	filling stage = "filling" // they have been, and its next load takes them
)

// at returns the tables that are at a stage.
func (m marks) at(s stage) []string {
	tables := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Tables)), func(table string) bool { return m.Tables[table].Stage != s })
	if len(tables) == 0 {
		return nil
	}
	return tables
}

// start finds which tables can go on from the stored position, and gives each of the others a place in a new one.
func (l *loader) start(ctx context.Context, stored sink.Progress) error {
	var was marks
	if stored.Own != nil && (json.Unmarshal(stored.Own, &was) != nil || was.Format > marksFormat) {
		return sink.Stopped("the row of warehouse "+l.Name+" in tieout_loads is damaged, or a later release wrote it", "run that release, or delete the row to start afresh")
	}
	l.marks = marks{Format: marksFormat, Kafka: l.board.Watch.Kafka != nil, Tables: map[string]mark{}}
	whole := true
	var going []string
	for _, table := range l.Tables {
		var standing sqlcopy.Standing
		err := l.vigil.await("a look at table "+table, func() (err error) {
			standing, err = l.db.Standing(ctx, table)
			return err
		})
		if err != nil {
			return err
		}
		m, known := was.Tables[table]
		if whole = whole && standing != sqlcopy.Lost; known && was.Kafka == l.marks.Kafka && m.Stage != void && (m.Stage != current || standing == sqlcopy.Intact) {
			going, l.marks.Tables[table] = append(going, table), m
		}
	}
	position, err := l.join(ctx, going, stored.Position, bus.Beginning)
	if errors.Is(err, bus.ErrExpired) {
		going = slices.DeleteFunc(going, func(table string) bool {
			_, err := l.join(ctx, []string{table}, stored.Position, bus.Beginning)
			if errors.Is(err, bus.ErrExpired) {
				l.log.Warn("a table must be filled again", "table", table, "cause", err)
			}
			return errors.Is(err, bus.ErrExpired)
		})
		position, err = l.join(ctx, going, stored.Position, bus.Beginning)
	}
	for _, table := range l.Tables {
		if err == nil && !slices.Contains(going, table) {
			going = append(going, table)
			position, err = l.begin(ctx, going, position, was.Tables[table].Stage == void)
		}
	}
	if err != nil {
		return err
	}
	l.pending.position = position
	return l.note(ctx, l.progress(position, l.marks), whole)
}

// begin adds the last of some tables to the position of the others.
func (l *loader) begin(ctx context.Context, tables []string, others bus.Position, spoilt bool) (bus.Position, error) {
	table := tables[len(tables)-1]
	from := l.origins[table]
	// A job restates its rows at little cost, but a snapshot burdens the sources, so a whole stream is read in its place.
	if !from.renewable() || from.snapshot && !spoilt {
		l.marks.Tables[table] = mark{Stage: filling}
		position, err := l.join(ctx, tables, others, bus.Beginning)
		switch {
		case !errors.Is(err, bus.ErrExpired):
			return position, err
		case !from.renewable() && l.fromOldest:
			l.log.Warn("a table goes without changes that have expired", "table", table)
			return l.join(ctx, tables, others, bus.Oldest)
		case !from.renewable():
			return "", sink.Stopped(fmt.Sprintf("table %s needs changes that have expired, and its rows cannot be had again", table), "add since: oldest to warehouse "+l.Name+", to go on with those that are kept")
		}
	}
	l.marks.Tables[table] = mark{Stage: owed}
	return l.join(ctx, tables, others, bus.Latest)
}

// join returns the position of just these tables, in which those that an earlier one lacks start at since.
func (l *loader) join(ctx context.Context, tables []string, earlier bus.Position, since int64) (bus.Position, error) {
	if len(tables) == 0 {
		return "", nil
	}
	reader, err := l.board.Bus.Read(ctx, bus.Start{Streams: tables, Position: earlier, Since: since})
	if err != nil {
		return "", err
	}
	defer reader.Close()
	return reader.Position(), nil
}
