package sqltest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// source is something for a FROM, with the names that the engine gives its columns.
type source struct {
	text    string
	columns []string
}

// checkRepeats builds queries on each other in which names repeat, and in which DuckDB's numbers for those meet the
// tables' own. The engine is asked for each one's names, so that the next can use even those that it made up.
func (e Engine) checkRepeats(t *testing.T, draws int) {
	var c counts
	for seed := 0; seed < draws && !t.Failed(); seed++ {
		d := drawer{rand.New(rand.NewPCG(uint64(seed), 1)), e.Dialect}
		tables := []source{{"dw.x", []string{"p", "q", "r"}}, {"dw.y", []string{"q", "r", "p"}}, {"dw.z", []string{"p", "p_1", "q_1"}}}
		last := tables[d.IntN(len(tables))]
		for range 3 {
			text := d.repeating(last, tables[d.IntN(len(tables))])
			if e.compare(t, text, &c) != nil {
				continue
			}
			last.text = d.pick("("+text+")", "(with c"+d.pick("", "", "(q)")+" as ("+text+") from c)")
			_, sent, _, err := e.render("from " + last.text)
			if err == nil {
				last.columns, _, err = e.Rows(sent)
			}
			if err != nil || e.compare(t, "from "+last.text, &c) != nil {
				break
			}
		}
	}
	c.require(t, 0.6, 0.5)
}

func (d drawer) repeating(m, n source) string {
	if d.IntN(4) == 0 {
		m, n = n, m
	}
	column := func() string { return `"` + strings.ReplaceAll(d.pick(m.columns...), `"`, `""`) + `"` }
	name := func() string { return d.pick("p", "P", "q", "p_1", "p_2", "q_1", "p_1_1") }
	from := m.text + " m"
	switch d.IntN(12) {
	case 0, 1:
		from += ", " + n.text + " n"
	case 2:
		from += d.pick(" left", " right", " full") + " join " + n.text + " n using (p)"
	case 3:
		from = "(" + m.text + " k cross join " + n.text + " n) m"
	case 4:
		from += "(" + name() + ")"
	case 5:
		from = m.text + " k unpivot (" + name() + " for " + name() + " in (" + column() + ")) m"
	case 6:
		from = "(select 'none' as " + name() + ") n, " + from
	}
	items := make([]string, 1+d.IntN(3))
	for i := range items {
		items[i] = d.pick("*", "*", "*", "m.*", "m."+column(), column()+" as "+name(), "m."+column()+" as "+name(), "'none' as "+name(),
			d.pick("* exclude ("+column()+")", "* replace (m."+column()+" as "+column()+")", "* rename ("+column()+" as "+name()+")"),
			d.pick("m.* as "+name(), name()+": *", "#1", "columns('p')", "unnest({"+name()+": m."+column()+"})", "unnest({"+name()+": 'none'})", "* like 'p%'"))
	}
	text := "select " + strings.Join(items, ", ") + " from " + from
	if other := "select * from " + n.text; d.IntN(6) == 0 {
		sides := []string{text, other}
		if d.IntN(2) == 0 {
			slices.Reverse(sides)
		}
		return strings.Join(sides, d.pick(" union all ", " union all by name ", " union all by name "))
	}
	return text
}

// checkStructs has a table and a column of one name, so that only the catalogue says which is meant.
func (e Engine) checkStructs(t *testing.T) {
	if _, err := e.Exec("create table dev_dw.s as select {tel: '<s.s>'} as s"); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"select s.tel from dw.s", "select s.tel from dw.x s, dw.s k", "select (select s.tel from dw.x s) as tel from dw.s k",
		"select s.tel.upper().lower() as tel from dw.s", "select k.tel from (select s.tel from dw.s) k", "select s.tel from (from dw.s) s",
	} {
		q, sent, _, err := e.render(text)
		if err != nil {
			t.Fatal(err)
		}
		if found, err := e.Matches(marker, sent); err != nil || len(found) != 1 || !derives(q, "tel", "s", "s") {
			t.Errorf("%s gives %v, %v, against %v", text, found, err, q.Columns)
		}
	}
}
