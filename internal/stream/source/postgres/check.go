package postgres

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/tieout/tieout/internal/stream/source"
)

const thenRestart = "-- then restart the server"

// findings is what Check has tested so far.
type findings []source.Finding

// test adds a subject, with its problem and its mend unless all is well.
func (f *findings) test(subject string, well bool, problem string, statements ...string) {
	if well {
		problem, statements = "", nil
	}
	*f = append(*f, source.Finding{Subject: subject, Problem: problem, Statements: statements})
}

// advise is test, for what capture can run without.
func (f *findings) advise(subject string, well bool, problem string, statements ...string) {
	f.test(subject, well, problem, statements...)
	(*f)[len(*f)-1].Warning = !well
}

// add gives a subject its problems, or says that it has none.
func (f *findings) add(subject string, problems ...source.Finding) {
	for _, p := range problems {
		f.test(subject, false, p.Problem, p.Statements...)
	}
	if len(problems) == 0 {
		f.test(subject, true, "")
	}
}

func (d *database) Check(ctx context.Context) ([]source.Finding, error) {
	var f findings
	slot, err := d.readSlot(ctx)
	if err == nil {
		err = d.checkServer(ctx, &f, slot)
	}
	if err == nil {
		err = d.checkUser(ctx, &f)
	}
	if err == nil {
		err = d.checkFailover(ctx, &f, slot)
	}
	if err == nil {
		err = d.checkTables(ctx, &f)
	}
	return f, d.explain("check the server", err)
}

// anyStandby matches a value of synchronous_standby_names that takes in every replication connection.
var anyStandby = regexp.MustCompile(`(^|[\s,("])\*`)

func (d *database) checkServer(ctx context.Context, f *findings, slot slotState) error {
	var level, encoding, synchronous string
	var mostSlots, slots, mostSenders, senders int
	var tracked bool
	err := d.pool.QueryRow(ctx, `SELECT current_setting('wal_level'), current_setting('server_encoding'), current_setting('synchronous_standby_names'),
		current_setting('max_replication_slots')::int, (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1),
		current_setting('max_wal_senders')::int, (SELECT count(*) FROM pg_stat_replication WHERE pid NOT IN (SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1 AND active)),
		current_setting('track_activities')::bool`, d.slot).Scan(&level, &encoding, &synchronous, &mostSlots, &slots, &mostSenders, &senders, &tracked)
	if err != nil {
		return err
	}
	const spare = 10
	f.test("wal_level", level == "logical", "it is "+level+", so the log does not spell out rows", "ALTER SYSTEM SET wal_level = logical;", thenRestart)
	f.test("max_replication_slots", slots < mostSlots, fmt.Sprintf("it is %d, and no slot is free", mostSlots),
		fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", slots+spare), thenRestart)
	f.test("max_wal_senders", senders < mostSenders, fmt.Sprintf("it is %d, and no sender is free", mostSenders),
		fmt.Sprintf("ALTER SYSTEM SET max_wal_senders = %d;", senders+spare), thenRestart)
	f.advise("track_activities", tracked, "it is off, so a snapshot waits for every open transaction that has written to its table",
		"ALTER SYSTEM SET track_activities = on;", "SELECT pg_reload_conf();")
	f.advise("synchronous_standby_names", !anyStandby.MatchString(synchronous), "it has *, so the server may take capture for a synchronous standby",
		"-- list the standbys by name in synchronous_standby_names")
	f.advise("encoding", encoding != "SQL_ASCII", "the database is in SQL_ASCII, and text that is not UTF-8 will stop capture",
		"-- write only UTF-8, or restore the database into one with a real encoding")
	if slot.foreign {
		f.test("slot "+d.slot, false, "it is in use for another database or purpose", "-- give this source another name for it, with slot:")
	} else {
		f.test("slot "+d.slot, !slot.invalid, "the server has invalidated it, and purged its log", "-- "+source.Resync(d.Spec.Name))
	}
	return nil
}

func (d *database) checkUser(ctx context.Context, f *findings) error {
	var replicates, watches, marks bool
	var emit string
	err := d.pool.QueryRow(ctx, `SELECT rolsuper OR rolreplication, pg_has_role('pg_read_all_stats', 'USAGE'), has_function_privilege(p.oid, 'EXECUTE'), p.oid::regprocedure::text
		FROM pg_roles, pg_proc p WHERE rolname = current_user AND p.proname = 'pg_logical_emit_message' AND p.proargtypes[2] = 'bytea'::regtype`).Scan(&replicates, &watches, &marks, &emit)
	if err != nil {
		return err
	}
	// Managed services grant replication by a role of their own, so only trying tells.
	conn, refusal := d.dialReplication(ctx)
	if refusal == nil {
		_ = conn.Close(ctx)
	}
	const tooManyConnections = "53300" // which max_wal_senders has reported
	user := quote(d.user)
	switch {
	case refusal == nil || replicates && code(refusal) == tooManyConnections:
		f.add("replication")
	case !replicates:
		f.test("replication", false, fmt.Sprintf("the user %s may not replicate", d.user), "ALTER ROLE "+user+" REPLICATION;")
	case code(refusal) != "":
		f.test("replication", false, "the server refuses a replication connection: "+d.connection.Scrub(refusal.Error()), "-- allow it in pg_hba.conf, and connect to the server itself and not to a pooler")
	default:
		return refusal
	}
	f.test("heartbeats", marks, fmt.Sprintf("the user %s may not write messages to the log", d.user), "GRANT EXECUTE ON FUNCTION "+emit+" TO "+user+";")
	f.advise("pg_read_all_stats", watches, fmt.Sprintf("the user %s cannot tell an idle transaction from one that is committing, so a snapshot waits for both", d.user),
		"GRANT pg_read_all_stats TO "+user+";")
	return nil
}

func (d *database) checkFailover(ctx context.Context, f *findings, slot slotState) error {
	if len(d.Spec.Replicas) == 0 {
		return nil
	}
	f.advise("failover", d.version >= failoverVersion && (slot.failover || !slot.exists),
		"the slot cannot follow a failover, after which a new snapshot will be needed", "-- upgrade to PostgreSQL 17 or later, and run: tieout capture resync FILE "+d.Spec.Name)
	if d.version < failoverVersion {
		return nil
	}
	var held, physical string
	err := d.pool.QueryRow(ctx, `SELECT current_setting('synchronized_standby_slots'),
		coalesce((SELECT string_agg(slot_name, ', ' ORDER BY slot_name) FROM pg_replication_slots WHERE slot_type = 'physical' AND active), '')`).Scan(&held, &physical)
	if err != nil {
		return err
	}
	mend := []string{"ALTER SYSTEM SET synchronized_standby_slots = " + literal(physical) + ";", "SELECT pg_reload_conf();"}
	if physical == "" {
		mend = []string{"-- give each standby a physical slot with primary_slot_name, and list those in synchronized_standby_slots"}
	}
	f.advise("synchronized_standby_slots", held != "", "it is empty, so capture can publish changes that a failover then loses", mend...)
	for _, a := range addressesOf(d.Spec) {
		switch s, err := probe(ctx, d.Resolver, a); {
		case errors.Is(err, context.Canceled):
			return err
		case err != nil:
			f.advise("replicas", false, err.Error(), "-- start the server, or take it off the list")
		case s.standby:
			f.advise("standby "+s.connection.Address(), s.syncsSlots, "it keeps no copy of the slot", "-- on that standby, with dbname in its primary_conninfo:",
				"ALTER SYSTEM SET hot_standby_feedback = on;", "ALTER SYSTEM SET sync_replication_slots = on;", "SELECT pg_reload_conf();")
		}
	}
	return nil
}
