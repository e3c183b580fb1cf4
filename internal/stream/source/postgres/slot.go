package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

// slotState is a replication slot as the server has it.
type slotState struct {
	exists    bool
	foreign   bool // it is physical, or of another database or plug-in
	invalid   bool
	failover  bool
	confirmed pglogrepl.LSN
}

func (d *database) readSlot(ctx context.Context) (s slotState, err error) {
	// Columns come and go between versions, so the later ones are read by name from JSON.
	err = d.pool.QueryRow(ctx, `SELECT true, (database, plugin) IS DISTINCT FROM (current_database(), 'pgoutput'::name) OR two_phase,
		coalesce(wal_status = 'lost', false) OR to_jsonb(s)->>'invalidation_reason' IS NOT NULL,
		coalesce((to_jsonb(s)->'failover')::bool, false), coalesce(confirmed_flush_lsn, '0/0')::text
		FROM pg_replication_slots s WHERE slot_name = $1`, d.slot).Scan(&s.exists, &s.foreign, &s.invalid, &s.failover, &s.confirmed)
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return s, err
}

func (d *database) foreignSlot() error {
	return source.Stopped(fmt.Sprintf("the slot %s is in use for another database or purpose", d.slot), "give this source another name for it, with slot:")
}

// slotHolds fails unless the slot can give all that was committed after a position.
func (d *database) slotHolds(ctx context.Context, p position) error {
	switch s, err := d.readSlot(ctx); {
	case err != nil:
		return err
	case !s.exists:
		return d.lost(fmt.Sprintf("the slot %s is gone: it was dropped, or the standby that was promoted had no copy of it", d.slot))
	case s.foreign:
		return d.foreignSlot()
	case s.invalid:
		return d.lost(fmt.Sprintf("the server has invalidated the slot %s and purged its log, as it does past max_slot_wal_keep_size", d.slot))
	case s.confirmed > p.lsn:
		return d.lost(fmt.Sprintf("the slot %s is at %s, beyond %s, where capture got to: it was recreated, or something else has read from it", d.slot, s.confirmed, p.lsn))
	}
	return nil
}

// evict ends the session that holds the slot, such as that of an owner which has been paused.
func (d *database) evict(ctx context.Context) error {
	_, err := d.pool.Exec(ctx, `SELECT pg_terminate_backend(active_pid, 10000) FROM pg_replication_slots WHERE slot_name = $1 AND active`, d.slot)
	return err
}

func (d *database) dropSlot(ctx context.Context) error {
	if err := d.evict(ctx); err != nil {
		return err
	}
	_, err := d.pool.Exec(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, d.slot)
	return err
}

func (d *database) Start(ctx context.Context) (source.Position, error) {
	p, err := d.start(ctx)
	if code(err) == wrongState {
		return "", source.Stopped(d.connection.Scrub(err.Error()), runCheck)
	}
	if err != nil {
		return "", d.explain("start the slot "+d.slot, err)
	}
	return p.text(), nil
}

func (d *database) start(ctx context.Context) (p position, err error) {
	d.expect(0)
	d.acked.Store(nil)
	s, err := d.readSlot(ctx)
	if err != nil {
		return p, err
	}
	if s.foreign {
		return p, d.foreignSlot()
	}
	// The session of an owner that died may still be making the slot, which would then start later than now.
	if err := d.evict(ctx); err != nil {
		return p, err
	}
	if s, err = d.readSlot(ctx); err != nil {
		return p, err
	}
	// The log is decoded with the catalogue of its own time, so the publication must be older than the slot.
	edition, made, err := d.ensurePublication(ctx)
	if err != nil {
		return p, err
	}
	if !s.exists || s.invalid || made {
		create := `SELECT pg_create_logical_replication_slot($1, 'pgoutput')`
		if d.version >= failoverVersion {
			create = `SELECT pg_create_logical_replication_slot($1, 'pgoutput', failover => true)`
		}
		if err := d.dropSlot(ctx); err != nil {
			return p, err
		}
		if _, err := d.pool.Exec(ctx, create, d.slot); err != nil {
			return p, err
		}
	}
	conn, err := d.dialReplication(ctx)
	if err != nil {
		return p, err
	}
	defer func() { _ = conn.Close(ctx) }()
	h, err := readHistory(ctx, conn)
	if err != nil {
		return p, err
	}
	p = h.now()
	p.edition = edition
	return p, nil
}

func (d *database) Release(ctx context.Context) error {
	d.expect(0)
	s, err := d.readSlot(ctx)
	if err == nil && s.exists && !s.foreign {
		err = d.dropSlot(ctx)
	}
	if err == nil {
		err = d.releasePublication(ctx)
	}
	return d.explain("release the slot "+d.slot, err)
}

func (d *database) Ack(at source.Position) {
	if p, ok := parsePosition(at); ok {
		d.acked.Store(&p)
	}
}

func (d *database) Mark(ctx context.Context, payload string) error {
	ctx, cancel := context.WithTimeout(ctx, d.patience)
	defer cancel()
	// As bytes, the payload is not converted to the database's encoding.
	_, err := d.pool.Exec(ctx, `SELECT pg_logical_emit_message(true, $1::text, $2::bytea)`, d.prefix, append([]byte{}, payload...))
	return d.explain("write a marker", err)
}

func (d *database) Retained(ctx context.Context, after source.Position) (bytes int64, err error) {
	p, err := d.parse(after)
	if err == nil {
		err = d.pool.QueryRow(ctx, `SELECT greatest(pg_current_wal_lsn() - $1::text::pg_lsn, 0)::int8`, p.lsn.String()).Scan(&bytes)
	}
	return bytes, d.explain("measure the log", err)
}
