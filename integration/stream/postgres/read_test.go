//go:build integration

package postgres_test

import (
	"context"
	"slices"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

func TestChunksGiveEachRowOnceByAnyKey(t *testing.T) {
	s := newSite(t, shared, "")
	var collation string // not every build has ICU
	check(t, s.admin.QueryRow(t.Context(), `SELECT coalesce(to_regcollation('"en-x-icu"'), '"C"')::text`).Scan(&collation))
	s.admin.run(`CREATE EXTENSION citext; CREATE TYPE level AS ENUM ('low', 'high'); CREATE DOMAIN grade AS level;
		CREATE TABLE mixed AS SELECT i AS id, i % 7 AS few, (CASE WHEN i % 2 = 0 THEN upper(md5(i::text)) ELSE md5(i::text) END)::citext AS folded,
			(CASE WHEN i % 2 = 0 THEN 'É''' ELSE 'a\' END || i) COLLATE ` + collation + ` AS word, decode(md5(i::text), 'hex') AS raw, (i / 7.0)::float4 AS ratio,
			(i - 50)::money / 3 AS price, timestamptz '0001-01-20 00:00+00' - i * interval '1 day' AS at, i % 2 = 0 AS even, (i % 11)::text::char(3) AS padded,
			(CASE WHEN i % 3 = 0 THEN 'low' ELSE 'high' END)::grade AS grade, md5(i::text)::uuid AS uid, ARRAY[i % 5, i] AS list FROM generate_series(1, 100) i;
		CREATE TABLE heir () INHERITS (mixed); INSERT INTO heir SELECT * FROM ONLY mixed`)
	s.open()
	for _, key := range [][]string{{"id"}, {"few", "id"}, {"folded"}, {"few", "folded", "id"}, {"word"}, {"raw"}, {"ratio"}, {"price"}, {"at"},
		{"even", "padded", "uid"}, {"grade", "id"}, {"list"}} {
		r := source.Range{Name: public("mixed"), Key: key, Rows: 1000, Bytes: 1 << 20}
		whole := s.read(r)
		var places []int
		for _, name := range key {
			places = append(places, change.Find(whole.Table.Columns, name))
		}
		var paged []change.Row
		r.Rows = 20
		for chunks := 1; ; chunks++ {
			chunk := s.read(r)
			if paged = append(paged, chunk.Rows...); chunk.Last != (chunks == 5) || len(chunk.Rows) != 20 {
				t.Fatalf("by %v, chunk %d has %d rows, and Last is %v", key, chunks, len(chunk.Rows), chunk.Last)
			}
			if r.After = change.Pick(nil, chunk.Rows[19], places); chunk.Last {
				break
			}
		}
		r = source.Range{Name: r.Name, Key: key, Rows: 1, Bytes: 1}
		for _, i := range []int{42, 40, 41, 41} {
			r.Keys = append(r.Keys, change.Pick(nil, whole.Rows[i], places))
		}
		same := func(a, b []change.Row) bool { return slices.EqualFunc(a, b, slices.Equal) }
		if !whole.Last || !same(paged, whole.Rows) || !same(s.read(r).Rows, whole.Rows[40:43]) {
			t.Errorf("by %v, the chunks or the rows asked for are not those of the table", key)
		}
	}
	s.admin.run(`UPDATE mixed SET id = NULL WHERE id = 5`)
	_, err := s.Read(t.Context(), source.Range{Name: public("mixed"), Key: []string{"few", "id"}, Rows: 5})
	stopped(t, err, "null in its key")
	if chunk := s.read(source.Range{Name: public("missing"), Key: []string{"id"}, Rows: 5}); chunk.Table != nil {
		t.Errorf("a missing table is %v", chunk.Table)
	}
}

func TestAChunkEndsByBytesAndUsesTheIndex(t *testing.T) {
	s := newSite(t, shared, "")
	s.admin.run(`CREATE TABLE wide (a text, b int, note text, PRIMARY KEY (a, b))`,
		`INSERT INTO wide SELECT 'k', i, repeat('x', 90) FROM generate_series(10000, 60000) i`, `ANALYZE wide`)
	db := s.open()
	r := source.Range{Name: public("wide"), Key: []string{"a", "b"}, After: change.RowOf("k", "40000"), Rows: 500, Bytes: 9900}
	if chunk := s.read(r); len(chunk.Rows) != 101 || len(chunk.Rows[0]) != 99 || chunk.Last {
		t.Errorf("there are %d rows of %d bytes, and Last is %v", len(chunk.Rows), len(chunk.Rows[0]), chunk.Last)
	}
	s.read(source.Range{Name: r.Name, Key: r.Key, Keys: []change.Row{r.After, change.RowOf("k", "1")}})
	db.Close() // which has its sessions report what they read
	s.admin.await(`SELECT idx_scan >= 3 AND seq_tup_read = 0 AND idx_tup_fetch < 600 FROM pg_stat_user_tables WHERE relname = 'wide'`)
}

func TestAReadHasACommitThatIsLoggedButNotYetVisible(t *testing.T) {
	s := newSite(t, servers.For(t, logical), "")
	s.admin.run(accounts)
	f, r := s.follow(s.start()), source.Range{Name: public("accounts"), Key: []string{"id"}, Rows: 9}

	// These stay open, and hold up no read.
	signIn(t, s.server, s.name).run(`BEGIN; INSERT INTO accounts VALUES (100)`)
	s.admin.run(`SET synchronous_commit = local`, `BEGIN; INSERT INTO accounts VALUES (2); PREPARE TRANSACTION 'two'`)
	s.read(r)

	s.admin.run(`ALTER SYSTEM SET synchronous_standby_names = 'absent'`, `SELECT pg_reload_conf()`)
	s.admin.await(`current_setting('synchronous_standby_names') = 'absent'`)
	s.admin.run(`CHECKPOINT`) // the checkpointer is the one to tell the others
	for i, commit := range []string{`INSERT INTO accounts VALUES (1)`, `COMMIT PREPARED 'two'`} {
		writer, done := signIn(t, s.server, s.name), make(chan error)
		go func() { _, err := writer.Exec(context.Background(), commit); done <- err }()
		s.admin.await(`EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')`)
		if logged := f.catchUp().lines; len(logged) != 1 {
			t.Fatalf("the log has %v", logged)
		}
		s.admin.await(`SELECT count(*) = $1 FROM accounts`, i)
		var chunk *source.Chunk
		meanwhile(t, func() (err error) { chunk, err = s.Read(t.Context(), r); return err },
			func() {
				s.admin.run(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			})
		if check(t, <-done); len(chunk.Rows) != i+1 {
			t.Errorf("after %s there are %d rows", commit, len(chunk.Rows))
		}
	}
}
