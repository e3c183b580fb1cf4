package wide_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// reference makes a database, and returns its path and a way to change it.
func reference(t *testing.T) (path string, exec func(string)) {
	path = filepath.Join(t.TempDir(), "reference.db")
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=synchronous(off)")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return path, func(statements string) {
		t.Helper()
		_, err := db.Exec(statements)
		must(t, err)
	}
}

func TestQueryIsAskedAgainAfterItsTTL(t *testing.T) {
	path, exec := reference(t)
	exec(`create table rates ("Group" text, code text, rate numeric);
		insert into rates values ('status', 'new', 1.5), ('other', 'new', 9), ('status', 'it''s', 2), ('status', 'twice', 1), ('status', 'twice', 1)`)
	r := newRig(t, awkward, `
from: policy
lookups:
	rate:
		url: `+path+`
		query: select * from rates; -- all of them
		fields: {group: text, code: text, rate: decimal(2)}
		on: group = 'status' and code = policy.status
columns: rate.rate
cache: {ttl: 1m}`, policy)
	for i, status := range []string{"new", "it's", "') or 1=1 --", null, "twice"} {
		r.put(policy, strconv.Itoa(i), "P", null, status, null)
	}
	r.want("0|1.50", "1|2.00", "2|-", "3|-")
	r.wantHeld("id=4 ambiguous")
	exec(`update rates set rate = 3 where code = 'new'; delete from rates where rowid = 5`)
	r.want("0|1.50", "1|2.00", "2|-", "3|-")
	r.time += time.Minute.Microseconds()
	r.want("0|3.00", "1|2.00", "2|-", "3|-", "4|1.00")

	exec(`alter table rates rename to away`)
	r.time += time.Minute.Microseconds()
	r.want("0|3.00", "1|2.00", "2|-", "3|-", "4|1.00")

	r.truncate(policy)
	r.want()
	r.Restart()
	r.time += time.Minute.Microseconds()
	r.commit()
	if r.commit(); r.Stored() != r.Partitions {
		t.Errorf("%d keys are left", r.Stored())
	}
}

func TestCapturedChangesInvalidateAQuery(t *testing.T) {
	path, exec := reference(t)
	exec(`create table agent (id integer primary key, name text);
		with recursive n(i) as (select 1 union all select i + 1 from n where i < 600) insert into agent select i, 'A' || i from n`)
	r := newRig(t, jobtest.Options{Seed: 3}, `
from: policy
lookups:
	agent: {table: agent, on: agent_id, query: select * from agent, url: `+path+`}
columns: agent.name
cache: redis://`+miniredis.RunT(t).Addr(), policy, agent)
	for i := 1; i <= 601; i++ {
		r.put(policy, strconv.Itoa(i), "P", strconv.Itoa(i), "new", null)
	}
	if r.commit(); strings.Count(strings.Join(r.lines(), ""), "A") != 600 {
		t.Fatal(r.lines())
	}
	exec(`update agent set name = 'Ann' where id = 1; delete from agent where id = 2; insert into agent values (601, 'Bo')`)
	r.put(agent, "1", "Ann", null)
	r.remove(agent, "2", "A2", null)
	r.put(agent, "601", "Bo", null)
	var got []string
	for _, c := range r.commit() {
		got = append(got, spell(c.After))
	}
	if fmt.Sprint(got) != "[1|Ann 2|- 601|Bo]" {
		t.Fatal(got)
	}
	exec(`delete from agent`)
	r.truncate(agent)
	if r.commit(); strings.Count(strings.Join(r.lines(), ""), "-") != 601 {
		t.Fatal(r.lines())
	}
}

func TestRoundFailsWhileAQueryDoes(t *testing.T) {
	path, exec := reference(t)
	exec(`create table agent (id integer)`)
	r := newRig(t, jobtest.Options{}, "from: policy\nlookups:\n\tagent: {table: agent, on: agent_id, query: select * from agent, url: "+path+"}\ncolumns: agent.name", policy, agent)
	r.Members[0].Changes = append(r.Members[0].Changes, r.put(policy, "1", "P", "1", "new", null))
	if err := r.Run(t.Context(), job.Round{Number: 1, Through: r.time, Whole: true}, r.time); err == nil || !strings.Contains(err.Error(), `gives no column "name"`) {
		t.Fatal(err)
	}
	exec(`alter table agent add name text; insert into agent values (1, 'Ann')`)
	r.Restart()
	r.want("1|Ann")
}
