//go:build integration

package sqlcopy

import (
	"database/sql"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// place is a sink for one test. In its statements, @ is the table into which trades go.
type place struct {
	*testing.T
	*engine
	options sink.Options
}

func (e *engine) place(t *testing.T) *place {
	p := &place{t, e, sinktest.Options(t)}
	e.address(t, p.options)
	p.options.Spec.Into = p.options.Capture.Name + ".copy_{table}"
	return p
}

// either returns what is for PostgreSQL, or what is for the other two.
func (p *place) either(postgres, mysql string) string {
	if p.name == "postgres" {
		return postgres
	}
	return mysql
}

func (p *place) spell(statement string) string {
	return strings.ReplaceAll(statement, "@", p.options.Spec.PlaceOf("trades"))
}

func (p *place) sql(statement string) {
	p.Helper()
	_, err := p.db.Exec(p.spell(statement))
	must(p.T, err)
}

func (p *place) expect(query, want string) {
	p.Helper()
	rows, err := p.db.Query(p.spell(query))
	must(p.T, err)
	var got []string
	for rows.Next() {
		var value sql.NullString
		must(p.T, rows.Scan(&value))
		got = append(got, value.String)
	}
	if must(p.T, rows.Err()); strings.Join(got, "; ") != want {
		p.Errorf("%s gives %q, not %q", query, got, want)
	}
}

func (p *place) claim() sink.Copy {
	p.Helper()
	s, err := sqlcopy.Open(p.Context(), p.options)
	must(p.T, err)
	p.Cleanup(s.Close)
	_, err = s.Claim(p.Context())
	must(p.T, err)
	return s
}

// apply has a new owner apply one batch.
func (p *place) apply(changes ...change.Change) error {
	s := p.claim()
	defer s.Close()
	return s.Apply(p.Context(), &feed.Batch{Changes: changes, Position: "somewhere"})
}

func (p *place) stops(pattern string, changes ...change.Change) {
	p.Helper()
	err := p.apply(changes...)
	if stop, _ := errors.AsType[*sink.Stop](err); stop == nil || stop.Fault.Mend == "" || !regexp.MustCompile(pattern).MatchString(err.Error()) {
		p.Errorf("the sink should stop with %s: %v", pattern, err)
	}
}

var id = change.Column{Name: "id", Kind: change.Integer, Size: 64}

func text(name string) change.Column { return change.Column{Name: name, Kind: change.Text} }

func trades(columns ...change.Column) *change.Schema {
	return change.NewSchema(change.Schema{Table: "trades", Columns: slices.Clone(columns), Key: []int{0}})
}

func row(s *change.Schema, values ...string) change.Change {
	return change.Change{Op: change.Read, Schema: s, Key: change.RowOf(values[0]), After: change.RowOf(values...)}
}

func gone(s *change.Schema, key string) change.Change { return sink.Identified(s, change.RowOf(key)) }
