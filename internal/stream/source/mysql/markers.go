package mysql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

const largestMarker = 16 << 10

func (d *shard) markersDefinition() []string {
	return []string{
		"CREATE DATABASE IF NOT EXISTS " + quote(d.markers.Space) + ";",
		"CREATE TABLE IF NOT EXISTS " + quoteTable(d.markers) + " (capture VARBINARY(64) NOT NULL, source VARBINARY(64) NOT NULL, " +
			"beat BIGINT UNSIGNED NOT NULL, marked_at DATETIME(6) NOT NULL, payload BLOB NOT NULL, PRIMARY KEY (capture, source)) ENGINE=InnoDB;",
	}
}

// markersMend returns the statements with which an administrator lets an account mark.
func (d *shard) markersMend(account string) []string {
	return append(d.markersDefinition(), "GRANT SELECT, INSERT, UPDATE, DELETE ON "+quoteTable(d.markers)+" TO "+account+";")
}

// marking always changes the row, or the log would leave it out.
func (d *shard) marking(payload string) string {
	return fmt.Sprintf("INSERT INTO %s (capture, source, beat, marked_at, payload) SELECT X'%x', X'%x', 1, UTC_TIMESTAMP(6), X'%x' FROM DUAL WHERE %s "+
		"ON DUPLICATE KEY UPDATE beat = beat + 1, marked_at = VALUES(marked_at), payload = VALUES(payload)", quoteTable(d.markers), d.Capture, d.Spec.Name, payload, writable)
}

// tryMarking has the server test the table and the grants, and writes nothing.
func (d *shard) tryMarking(ctx context.Context, s *server) error {
	_, err := ask(ctx, s.pool, "EXPLAIN "+d.marking(""))
	return err
}

func (d *shard) makeMarkers(ctx context.Context, s *server) error {
	err := d.tryMarking(ctx, s)
	if among(err, missing) {
		definition := d.markersDefinition()
		_, _ = s.pool.ExecContext(ctx, definition[0]) // the grants may reach only the table, in a database that is there
		if _, err = s.pool.ExecContext(ctx, definition[1]); err == nil {
			err = d.tryMarking(ctx, s)
		}
	}
	return d.explainMarking(ctx, s, err)
}

func (d *shard) explainMarking(ctx context.Context, s *server, err error) error {
	if !among(err, missing) && !among(err, denied) {
		return err
	}
	g, failure := s.grants(ctx)
	if failure != nil {
		return failure
	}
	return source.Stopped(fmt.Sprintf("heartbeats cannot be written to %v on %v: %s", d.markers, s, s.words(err)),
		"have an administrator run: "+strings.Join(d.markersMend(g.account), " "))
}

func (d *shard) Mark(ctx context.Context, payload string) error {
	if len(payload) > largestMarker {
		return fmt.Errorf("a marker of %d bytes is over the limit of %d", len(payload), largestMarker)
	}
	return d.onPrimary(ctx, "writing a heartbeat", func(s *server, _ *facts) error {
		ctx, cancel := context.WithTimeout(ctx, s.silence)
		defer cancel()
		result, err := s.pool.ExecContext(ctx, d.marking(payload))
		if err != nil {
			return d.explainMarking(ctx, s, err)
		}
		if n, err := result.RowsAffected(); err != nil || n > 0 {
			return err
		}
		return errReadOnly
	})
}

// Release deletes the source's row of markers. The table may serve other captures.
func (d *shard) Release(ctx context.Context) error {
	return d.onPrimary(ctx, "deleting the heartbeat", func(s *server, _ *facts) error {
		_, err := s.pool.ExecContext(ctx, "DELETE FROM "+quoteTable(d.markers)+" WHERE capture = ? AND source = ? AND "+writable, d.Capture, d.Spec.Name)
		if among(err, missing) {
			return nil
		}
		return err
	})
}

// marker is a row of the table.
type marker struct {
	payload string
	time    int64
}

// readMarker returns nil for another capture's or source's row.
func (d *shard) readMarker(columns []change.Column, row change.Row) (*marker, error) {
	cells, found := row.Cells(nil), map[string]string{}
	for i, c := range columns {
		found[c.Name] = string(cells[i])
	}
	if found["capture"] != d.Capture || found["source"] != d.Spec.Name {
		return nil, nil
	}
	at, err := time.Parse(time.DateTime, found["marked_at"])
	if _, ok := found["payload"]; err != nil || !ok {
		return nil, errors.New("it is not a table of markers")
	}
	return &marker{found["payload"], at.UnixMicro()}, nil
}
