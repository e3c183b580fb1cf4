package quality

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math/big"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// sqlPart spells some of a statement, and binds its values. Parts must be spelt in the order of the text.
type sqlPart func(*engine.Args) string

func constant(text string) sqlPart { return func(*engine.Args) string { return text } }

func joined(parts []sqlPart, separator string) sqlPart {
	return func(a *engine.Args) string {
		spelt := make([]string, len(parts))
		for i, part := range parts {
			spelt[i] = part(a)
		}
		return strings.Join(spelt, separator)
	}
}

// spellCondition cuts one from the query in which it was parsed. With none, every row passes.
func spellCondition(v *engine.View, a *engine.Args, q *engine.SQL) string {
	if q == nil {
		return "1 = 1"
	}
	_, condition, _ := strings.Cut(v.Spell(a, q), conditionStart)
	return condition
}

// answer is one value of the scan, once that has run.
type answer struct{ sql.NullString }

func (a *answer) count() int64 {
	n, _ := strconv.ParseInt(a.String, 10, 64) // it is the engine's own count
	return n
}

// scanner gathers what the rules of one check ask of their table, and asks it in one statement.
type scanner struct {
	*engine.View
	privacy
	record *Check
	// alias is the table's own name, by which a user's condition may call it.
	alias    string
	measures []sqlPart
	joins    []sqlPart
	answers  []*answer
	// written are the users' conditions among them.
	written []*engine.SQL
	all     *answer
}

func (s *scanner) ask(measure sqlPart) *answer {
	s.measures = append(s.measures, func(a *engine.Args) string { return s.AsText(measure(a)) })
	s.answers = append(s.answers, new(answer))
	return s.answers[len(s.answers)-1]
}

// scan runs when it is first needed.
func (s *scanner) scan(ctx context.Context) error {
	if s.all.Valid {
		return nil
	}
	a := s.Args()
	statement := s.With() + "select " + joined(s.measures, ", ")(a) + " from " + s.Relation() + " as " + s.alias + joined(s.joins, "")(a) + " where " + s.Within(a, s.alias)
	s.Run.Log.Debug("scanning for the rules", "sql", statement)
	row, err := s.Row(ctx, statement, a.Values...)
	if err != nil {
		return engine.LocateAmong(err, s.written)
	}
	for i, value := range row {
		s.answers[i].NullString = value
	}
	rows := s.all.count()
	s.record.Rows = &rows
	return nil
}

// protection knows the types of rows that are not yet published, and so that a count of an encrypted column is not encrypted.
func (s *scanner) protection(_ context.Context, t task.Table) (map[string]task.Protection, error) {
	all := maps.Clone(s.privacy[t])
	for name, p := range all {
		if c, err := s.Column(name, fault.Place{}); err == nil && t == s.Target.Table {
			_, p.Sealed = s.sealed(t, c)
			all[name] = p
		}
	}
	return all, nil
}

func (s *scanner) of(c engine.Column) string { return s.alias + "." + s.Quote(c.Name) }

// trial is one rule in one check.
type trial struct {
	*scanner
	*rule
	result *Result
	// join is the one that this rule added to the scan.
	join sqlPart
}

func refusal(at fault.Place, problem, mend string) error {
	return task.Final{Err: &fault.Error{Place: at, Problem: problem, Mend: mend}}
}

// clearColumn returns one whose values the database can read.
func (t *trial) clearColumn(name string) (engine.Column, error) {
	c, err := t.Column(name, t.at)
	if _, maybe := t.sealed(t.Target.Table, c); err == nil && maybe {
		err = refusal(t.at, "the column "+fault.Quote(c.Name)+" is stored encrypted, so its values cannot be checked", "keep to not_null, unique and reference for it")
	}
	return c, err
}

func (t *trial) filter(a *engine.Args) string { return spellCondition(t.View, a, t.where) }

// when spells a value for the rule's rows that meet a condition, and null for the rest.
func (t *trial) when(a *engine.Args, condition, value string) string {
	return "case when " + t.filter(a) + " and " + condition + " then " + value + " end"
}

// rows asks how many the rule applies to.
func (t *trial) rows() *answer {
	if t.where == nil {
		return t.all
	}
	return t.ask(func(a *engine.Args) string { return "count(" + t.when(a, "1 = 1", "1") + ")" })
}

// countRows plans a rule that some rows fail. What they have is for people.
func (t *trial) countRows(have string, wrong sqlPart) judge {
	// A second CASE keeps the test from rows that where: leaves out, on which it may be an error.
	guarded := func(a *engine.Args) string {
		return "case when " + t.filter(a) + " then case when " + wrong(a) + " then 1 end end"
	}
	rows, failing := t.rows(), t.ask(func(a *engine.Args) string { return "count(" + guarded(a) + ")" })
	return func(ctx context.Context) (bool, error) {
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		return t.judgeRows(ctx, failing.count(), rows.count(), have, func(a *engine.Args) string {
			return t.sampled(a, func(a *engine.Args) string { return guarded(a) + " = 1" })
		})
	}
}

// sampled spells the FROM of the rule's rows that meet a condition.
func (t *trial) sampled(a *engine.Args, condition sqlPart) string {
	from := " from " + t.Relation() + " as " + t.alias
	if t.join != nil {
		from += t.join(a)
	}
	return from + " where " + t.Within(a, t.alias) + " and " + t.filter(a) + " and " + condition(a)
}

func (t *trial) judgeRows(ctx context.Context, failing, rows int64, have string, from sqlPart) (bool, error) {
	t.result.Value = strconv.FormatInt(failing, 10)
	t.result.Found = fmt.Sprintf("%s of %s with %s", humanize.Comma(failing), rowsText(rows), have)
	if failing == 0 {
		return true, nil
	}
	samples, a := new(Samples), t.Args()
	for _, c := range t.Listed {
		samples.add(c.Name, []task.Column{{Thing: task.Thing{Table: t.Target.Table}, Name: strings.ToLower(c.Name)}})
	}
	return t.allow.coversRows(failing, rows), t.sample(ctx, samples, t.alias, from(a), a)
}

func (a allowance) coversRows(failing, rows int64) bool {
	return a.covers(big.NewRat(failing, 1), big.NewRat(rows, 1))
}
