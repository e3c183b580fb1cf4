//go:build integration

package wide

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/spec"
	"github.com/tieout/tieout/internal/watch/wide"
)

var (
	policy = jobtest.Table("policy", "id integer key", "agent_id integer", "holder text")
	agent  = jobtest.Table("agent", "id integer key", "name text")
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type rig struct {
	*jobtest.Rig
	t    *testing.T
	time int64
}

func newRig(t *testing.T, table string) *rig {
	t.Helper()
	text := "inputs: {policy: x, agent: x}\nwide:\n  w:\n    from: policy" + table
	w, err := spec.Parse(filepath.Join(t.TempDir(), "shop.yaml"), []byte(text), plan.Args{Resolver: &connect.Resolver{}})
	must(t, err)
	jobs := wide.Read(w).Jobs
	must(t, w.Err())
	return &rig{Rig: jobtest.New(t, jobtest.Options{Partitions: 2, Seed: 1}, jobs, policy, agent), t: t, time: 1}
}

// put commits rows whose values have | between them.
func (r *rig) put(s *change.Schema, rows ...string) {
	r.t.Helper()
	r.time++
	var changes []change.Change
	for i, row := range rows {
		changes = append(changes, jobtest.Change(s, r.time, int64(i), nil, jobtest.Row(strings.Split(row, "|")...)))
	}
	r.Advance(r.time, changes...)
}

func (r *rig) want(rows ...string) {
	r.t.Helper()
	var got []string
	for _, row := range r.Rows("w") {
		got = append(got, strings.Trim(fmt.Sprintf("%s", row.Cells(nil)), "[ ]"))
	}
	if slices.Sort(got); !slices.Equal(got, rows) {
		r.t.Fatalf("the table is %q, want %q; in quarantine: %+v", got, rows, r.Open())
	}
}

func TestValkeyGoesAwayAndComesBackStale(t *testing.T) {
	server := servers.For(t, servers.Valkey())
	t.Setenv("TIEOUT_CONNECTION_CACHE", (&url.URL{Scheme: "redis", User: url.UserPassword("", servers.Password), Host: server.Addr, Path: "/2"}).String())
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Password: servers.Password, DB: 2})
	t.Cleanup(func() { must(t, client.Close()) })
	// awaitEntry changes a policy until its agent is in Valkey.
	awaitEntry := func(r *rig, name string) {
		t.Helper()
		for range 50 {
			keys, _ := client.Keys(t.Context(), "tieout.cache.shop.w.*").Result()
			if len(keys) == 1 && strings.HasSuffix(client.Get(t.Context(), keys[0]).Val(), name) && client.TTL(t.Context(), keys[0]).Val() > 0 {
				return
			}
			r.Restart()
			r.put(policy, fmt.Sprint("1|7|", r.time))
		}
		t.Fatalf("%s never reached Valkey", name)
	}
	r := newRig(t, `
    lookups: {agent: agent_id}
    columns: agent.name
    quality: {known: holder is not null}
    cache: {connection: cache}`)
	r.put(agent, "7|Ann")
	r.put(policy, "1|7|x")
	r.want("1 Ann")
	awaitEntry(r, "Ann")
	must(t, client.Save(t.Context()).Err())

	server.Kill()
	r.put(agent, "7|Bo")
	r.want("1 Bo")

	must(t, server.Resume())
	awaitEntry(r, "Ann")
	r.Restart()
	r.put(policy, "2|7|x", "3|7|x")
	r.want("1 Bo", "2 Bo", "3 Bo")
	awaitEntry(r, "Bo")

	must(t, client.Do(t.Context(), "client", "pause", 60_000, "all").Err())
	r.put(agent, "7|Cy")
	r.want("1 Cy", "2 Cy", "3 Cy")
	server.Kill()
}

const byQuery = `
    lookups:
      holder:
        connection: reference
        query: select * from holders
        fields: {agent: integer, key: text, rate: "decimal(3)", born: date, fit: boolean, note: text}
        on: agent = agent_id and key = policy.holder
    columns:
      - holder.rate, holder.born, holder.fit, holder.note is null as silent
    cache: {ttl: 1m}`

const (
	one = "00000000-0000-0000-0000-000000000001"
	two = "00000000-0000-0000-0000-000000000002"
)

func testQuery(t *testing.T, server *servers.Server, db *sql.DB) *rig {
	exec := func(statement string) {
		_, err := db.Exec(statement)
		must(t, err)
	}
	exec(`insert into reference.holders values (7, '` + one + `', 1.5, '1990-01-02', true, ''), (7, '` + two + `', 2, '1991-01-02', false, null)`)
	r := newRig(t, strings.Replace(byQuery, "from holders", "from reference.holders", 1))
	r.put(policy, "1|7|"+one, "2|7|"+two, "3|8|"+one)
	r.want("1 1.500 1990-01-02 true false", "2 2.000 1991-01-02 false true", "3    true")

	exec(`update reference.holders set rate = 9 where not fit`)
	server.Halt()
	r.time += time.Minute.Microseconds()
	r.put(policy, "3|7|"+one, "3|8|"+one)
	r.want("1 1.500 1990-01-02 true false", "2 2.000 1991-01-02 false true", "3    true")
	must(t, server.Resume())
	r.Restart()
	r.put(policy)
	r.want("1 1.500 1990-01-02 true false", "2 9.000 1991-01-02 false true", "3    true")
	return r
}

func testQueryOnPostgres(t *testing.T, server *servers.Server) {
	t.Setenv("TIEOUT_CONNECTION_REFERENCE", servers.PostgresURL(server, "postgres"))
	db, err := servers.OpenPostgres(server)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	_, err = db.Exec(`create schema reference; create table reference.holders (agent int, "Key" uuid, rate numeric(9,2), born date, fit boolean, note text)`)
	must(t, err)
	r := testQuery(t, server, db)

	// The server refuses keys that are not of its types, and that must cost only their own rows.
	r.put(policy, "3|7|no uuid", "4|99999999999|"+one, "5|9|"+one, "6|7|"+one)
	r.want("1 1.500 1990-01-02 true false", "2 9.000 1991-01-02 false true", "5    true", "6 1.500 1990-01-02 true false")
	if open := r.Open(); len(open) != 2 || !strings.Contains(open[0].Detail, "uuid") {
		t.Fatalf("%+v", open)
	}
}

func testQueryOnMySQL(t *testing.T, server *servers.Server) {
	t.Setenv("TIEOUT_CONNECTION_REFERENCE", "mysql://root@"+server.Addr)
	db, err := servers.OpenMySQL(server)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	_, err = db.Exec("create database reference; create table reference.holders (agent int, `Key` char(36), rate decimal(9,2), born date, fit boolean, note text)")
	must(t, err)
	testQuery(t, server, db)
}
