//go:build cgo

package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// warehouse keeps production's open, as a running flow would.
func (o *office) warehouse() func(statement string, args ...any) {
	site := o.site(task.Production, "ann")
	db, err := duck.Open(o.Context(), site.Resolver, site.WarehouseFile, duck.Options{Confined: true})
	must(o, err)
	o.Cleanup(func() { must(o, db.Close()) })
	return func(statement string, args ...any) {
		o.Helper()
		must(o, failure(db.ExecContext(o.Context(), statement, args...)))
	}
}

func (o *office) ask(actor, query string) string {
	var out strings.Builder
	if _, err := Query(o.Context(), o.as(actor), Question{Environment: task.Production, SQL: query}, &out); err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(strings.Fields(out.String())[1:], " ")
}

func TestNoAnswerDependsOnAMaskedValue(t *testing.T) {
	o := staffed(t)
	o.set(task.Production, Setting{Schemas: map[string]string{"ods": "landing"}})
	o.mark(access.Masked, "ods.c.phone", "ods.c.pay")
	run := o.warehouse()
	run("create schema landing")
	queries := []string{
		"select * from ods.c order by id", "select id from ods.c where phone like '138%'", "select c from ods.c c order by id",
		"select id from ods.c order by phone, id", "select count(distinct phone) from ods.c", "select cast(phone as date) from ods.c",
		"select a.id from ods.c a join ods.c b on a.phone < b.phone", "select length(phone), sum(pay) from ods.c group by 1",
		"select max(columns(*)) from ods.c", "with x(a, b, c) as (from ods.c) select b from x order by a", "select ods.c.id from ods.c where pay = '5'",
	}
	var answers [2][]string
	for i, rows := range []string{"(1, '13800', 5), (2, '139001', 6)", "(1, '200', 70), (2, '200', 5)"} {
		run(`create or replace table landing.c as from (values ` + rows + `, (3, null, null)) t(id, "Phone", pay)`)
		for _, query := range queries {
			answers[i] = append(answers[i], o.ask("li", query))
		}
	}
	for i, query := range queries {
		equal(t, query+": "+answers[0][i], query+": "+answers[1][i])
	}
	equal(t, answers[0][0], "1,****,**** 2,****,**** 3,,")
	o.grant("sensitive", "ods.c", "li")
	equal(t, o.ask("li", "select phone, sum(pay) from ods.c where phone = '200' group by 1"), "200,75")

	run("create view landing.v as from landing.c")
	o.did(AddMember(t.Context(), o.Session, "wu"))
	for _, c := range [][3]string{
		{"eve", "select 1", "not a member"}, {"wu", "select 1\nfrom ods.c", `query:2:6: "wu" has no grant to read ods.c`}, {"ann", "from landing.c", "write ods,"},
		{"ann", "from ods.v", "has no table"}, {"ann", "from tieout_file.landing.c", "query:1:"}, {"ann", "from query_table('landing.c')", "query:1:"},
		{"ann", "delete from ods.c", "query:1:1"}, {"ann", "select :date", "only a flow"}, {"ann", "select sum(pay) from ods.c", "is the text ****"},
	} {
		if got := o.ask(c[0], c[1]); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c[2]) {
			t.Errorf("%s: %s", c[1], got)
		}
	}
}

func TestFiltersWorkOnDecryptedValues(t *testing.T) {
	o := staffed(t)
	o.mark(access.Encrypted, "c.phone")
	o.grant("sensitive", "c", "li")
	run, seal := o.warehouse(), o.protection("ann", "main.c.phone").Seal
	run("create table c (phone varchar)")
	run("insert into c values (null), ('plain'), ($1), ($2)", seal(""), seal("7"))
	for _, query := range []string{"from c", "select c from c", "select columns('p.*') from c", "select #1 from c", "select a from c t(a)"} {
		if answer := o.ask("li", query); strings.Contains(answer, sealedPrefix) || !strings.Contains(answer, "7") {
			t.Errorf("%s: %s", query, answer)
		}
	}
	rows := &duck.Rows{Binary: []bool{false}}
	for n := range decryptedAtOnce + 1 {
		rows.Add([]byte(seal(fmt.Sprint(n))))
	}
	run("insert into c select col1 from appended_data", rows)
	equal(t, o.ask("li", "select phone from c where phone in ('7', 'plain', '') or phone is null order by 1"), `"" 7 7 plain`)
	equal(t, o.ask("li", "select count(*), count(try_cast(phone as int)) as n from c"), fmt.Sprint(decryptedAtOnce+5, ",", decryptedAtOnce+2))
	equal(t, o.ask("ann", "select distinct phone from c where phone is not null"), "****")
}
