package quality

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// custom is a query that returns what is wrong.
type custom struct {
	file  string
	query *engine.SQL
}

func readCustom(r *reader, n *plan.Node) []test {
	s := r.Settings(n, "sql", "query", "file")
	file, inline := s.Get("file"), s.Get("query")
	if text := strings.ToLower(inline.Written()); file == nil && strings.HasSuffix(text, ".sql") && !strings.HasPrefix(text, "select ") {
		file, inline = inline, nil
	} else if file == nil {
		r.Needed(s, "query", "write one that returns the rows that are wrong, or name its file:")
	}
	r.refuse(n, r.rule.where != nil, "where", "put the condition in the query")
	x := custom{file.Written(), r.target.ReadSQL(r.Source, file, inline)}
	if x.query != nil {
		r.addLints(x.query)
		r.reads = append(r.reads, x.query.Reads...)
	}
	return []test{x}
}

func (x custom) subject() string { return x.file }

func (x custom) plan(ctx context.Context, t *trial) (judge, error) {
	if err := x.query.CheckEncrypted(ctx, t.protection); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (bool, error) {
		a := t.Args()
		spelt := t.Spell(a, x.query)
		from := " from (" + spelt + ") as tieout_found"
		statement := t.With() + "select count(*)" + from
		row, err := t.Row(ctx, statement, a.Values...)
		if err != nil {
			return false, x.query.Locate(x.query.NameValues(err, t.Run), statement, spelt)
		}
		found := (&answer{row[0]}).count()
		t.result.Value, t.result.Found = strconv.FormatInt(found, 10), "the query found "+rowsText(found)
		if found == 0 {
			return true, nil
		}
		if err := t.scan(ctx); err != nil {
			return false, err
		}
		names, err := t.Names(ctx, t.With()+"select *"+from+" limit 0", a.Values...)
		if err != nil {
			return false, err
		}
		samples := new(Samples)
		for _, name := range names {
			samples.add(name, x.sourcesOf(name))
		}
		return t.allow.coversRows(found, t.all.count()), t.sample(ctx, samples, "tieout_found", from, a)
	}, nil
}

// sourcesOf errs towards too many.
func (x custom) sourcesOf(name string) (sources []task.Column) {
	named := false
	for _, d := range x.query.Columns {
		switch {
		case strings.EqualFold(d.To.Name, name), d.Mixed:
			sources, named = append(sources, d.From...), true
		case d.To.Name == task.AllColumns:
			for _, from := range d.From {
				// DuckDB tells a second column of one name by a suffix.
				for _, from.Name = range slices.Compact([]string{strings.ToLower(name), strings.ToLower(suffix.ReplaceAllString(name, ""))}) {
					sources, named = append(sources, from), true
				}
			}
		}
	}
	for _, d := range x.query.Columns {
		if !named || strings.EqualFold(d.To.Name, suffix.ReplaceAllString(name, "")) && !strings.EqualFold(d.To.Name, name) {
			sources = append(sources, d.From...)
		}
	}
	return sources
}

var suffix = regexp.MustCompile(`[_:]\d+$`)
