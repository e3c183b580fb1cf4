package workspace

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

func TestMembersAndRoles(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	require := func(actor string, roles ...Role) error {
		return o.as(actor).Read(ctx, "test", func(tx *books.Tx) error { return Require(tx, "do it", roles...) })
	}
	must(t, require("eve", Administrator))
	o.did(AddMember(ctx, o.Session, "Ann", "viewer"))
	o.did(AddMember(ctx, o.Session, "li", "Developer", "operators"))
	equal(t, o.did(AddMember(ctx, o.Session, "LI", "developer")).Changed, false)
	must(t, require("ANN", Approver))
	must(t, require("li", Viewer))
	refused(t, require("li", Approver), "needs the role approver")
	refused(t, require("eve", Viewer), "not a member")
	refused(t, failure(AddMember(ctx, o.as("li"), "li", "admin")), "needs the role administrator")
	refused(t, failure(AddMember(ctx, o.Session, "wu", "boss")), "no role")
	refused(t, failure(RemoveMember(ctx, o.Session, "ann")), "last administrator")
	refused(t, failure(RemoveMember(ctx, o.Session, "ann", "admin")), "last administrator")

	o.grant("read", "dw.*", "li")
	o.did(RemoveMember(ctx, o.Session, "li"))
	grants, err := ListGrants(ctx, o.Session)
	must(t, err)
	equal(t, len(grants.Grants), 0)
	var logged []string
	must(t, audit.List(ctx, o.Session, audit.Filter{}, func(e *books.Entry) error {
		logged = append(logged, strings.TrimPrefix(e.Action, "workspace.")+" "+e.Subject)
		return nil
	}))
	equal(t, fmt.Sprint(logged), "[member.add ann member.add li grant li member.remove li]")
}

func TestGrantsAreCheckedWithPlaces(t *testing.T) {
	o, ctx := staffed(t), t.Context()
	use := func(name string, line int64) []task.Use {
		return []task.Use{{Thing: task.Thing{Table: table(name)}, At: fault.Place{File: "a.sql", Line: line}}}
	}
	f := task.Footprint{Reads: use("ods.a", 3), Writes: use("dw.b", 7)}
	production, development := o.site(task.Production, "li").Guard, o.site(task.Development, "li").Guard
	refused(t, production.Check(ctx, f), `a.sql:7: "li" has no grant to write dw.b`)
	must(t, o.site(task.Production, "ann").Guard.Check(ctx, f))
	equal(t, len(fault.In(o.site(task.Production, "eve").Guard.Check(ctx, f))), 2)

	g := Granting{To: []string{"LI"}, Privileges: []string{"write"}, Tables: []string{"DW.*"}, Environment: "dev"}
	o.did(GrantTo(ctx, o.Session, g))
	must(t, development.Check(ctx, f))
	refused(t, production.Check(ctx, f), "no grant")
	g.Environment = ""
	o.did(Revoke(ctx, o.Session, g))
	refused(t, development.Check(ctx, f), "no grant")
	refused(t, failure(Revoke(ctx, o.Session, g)), "no such grant")
	refused(t, failure(GrantTo(ctx, o.as("li"), g)), "administrator")
	g.To = []string{"developer"}
	refused(t, failure(GrantTo(ctx, o.Session, g)), "write role:developer")

	o.set(task.Development, Setting{Schemas: map[string]string{"ods": "ods_dev"}})
	refused(t, o.site(task.Development, "li").Guard.Check(ctx, task.Footprint{Reads: use("ods_dev.a", 1)}), "write ods,")
}

func TestTheCatalogue(t *testing.T) {
	o, ctx := staffed(t), t.Context()
	for _, date := range []string{"2026-11-30", "2026-11-01"} {
		must(t, o.site(task.Production, "li").Guard.Published(ctx, task.Publication{
			Table: table("dw.daily"), Columns: [][2]string{{"Day", "DATE"}, {"phone", "VARCHAR"}}, Rows: 5, By: &task.Order{Flow: "f", Task: "t", Date: date},
		}))
	}
	o.did(Declare(ctx, o.Session, "My-Shop:public.orders", Description{Owner: "wu"}))
	o.did(Describe(ctx, o.Session, "DW.daily", Description{Columns: []Column{{Name: "day", About: "Of the sale"}}}))
	refused(t, failure(Describe(ctx, o.Session, "dw.daily", Description{Columns: []Column{{Name: "phon"}}})), "phone")
	refused(t, failure(Describe(ctx, o.as("li"), "dw.daily", Description{About: "x"})), "no grant to write")
	refused(t, failure(Tables(ctx, o.as("eve"), task.Production, "")), "not a member")
	refused(t, failure(Tables(ctx, o.Session, task.Production, "dw.dayly")), "dw.daily")
	equal(t, strings.Contains(fmt.Sprint(o.mark("masked", "dw.daily.phon").Notes), "did you mean"), true)
	o.release("dw.daily.phone<ods.a.tel")
	o.mark("masked", "ods.a.tel")

	catalog, err := Tables(ctx, o.as("li"), task.Production, "daily")
	must(t, err)
	e := catalog.Tables[0]
	equal(t, fmt.Sprintln(e.Owner, e.Freshness.Date, e.Freshness.Latest, e.Columns[0].About, e.protection(e.Columns[1])), "li 2026-11-01 2026-11-30 Of the sale from ods.a.tel\n")

	knows := func(e task.Environment, table task.Table) (known bool) {
		must(t, o.Read(ctx, "test", func(tx *books.Tx) (err error) {
			known, err = Knows(tx, e, table)
			return err
		}))
		return known
	}
	equal(t, knows(task.Development, task.Table{Connection: "my_shop", Schema: "public", Name: "orders"}), true)
	equal(t, knows(task.Development, table("dw.daily")), false)
	equal(t, knows(task.Production, table("dw.daily")), true)
	o.did(Forget(ctx, o.Session, "dw.daily"))
	equal(t, knows(task.Production, table("dw.daily")), false)
}
