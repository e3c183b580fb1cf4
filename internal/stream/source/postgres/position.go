package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

const positionFormat = "pg1"

// position is a place in one history of one cluster. Transactions whose commit records start before lsn are behind it.
type position struct {
	system   uint64
	timeline uint32
	// began is where the timeline forked from its parent. Two standbys can be promoted to the same number.
	began pglogrepl.LSN
	// edition is the transaction that last set the publication's options.
	edition uint32
	lsn     pglogrepl.LSN
}

// head is the text before the lsn.
func (p position) head() []byte {
	return fmt.Appendf(nil, "%s:%d:%d:%s:%d:", positionFormat, p.system, p.timeline, p.began, p.edition)
}

func (p position) text() source.Position { return source.Position(appendLSN(p.head(), p.lsn)) }

// appendLSN spells a place in the log as the server does.
func appendLSN(dst []byte, lsn pglogrepl.LSN) []byte {
	from := len(dst)
	dst = strconv.AppendUint(append(strconv.AppendUint(dst, uint64(lsn>>32), 16), '/'), uint64(uint32(lsn)), 16)
	for i := from; i < len(dst); i++ {
		if dst[i] >= 'a' {
			dst[i] -= 'a' - 'A'
		}
	}
	return dst
}

func parsePosition(text source.Position) (p position, ok bool) {
	var began, lsn string
	_, err := fmt.Sscanf(strings.ReplaceAll(string(text), ":", " "), positionFormat+" %d %d %s %d %s", &p.system, &p.timeline, &began, &p.edition, &lsn)
	p.began, _ = pglogrepl.ParseLSN(began)
	p.lsn, _ = pglogrepl.ParseLSN(lsn)
	return p, err == nil && p.text() == text
}

func (d *database) parse(text source.Position) (position, error) {
	p, ok := parsePosition(text)
	if !ok {
		return p, d.lost(fmt.Sprintf("the position %s is from another kind of source, or from a later release", fault.Quote(string(text))))
	}
	return p, nil
}

// history is a server's timelines, oldest first. Each lsn is where that timeline ends.
type history []position

func (h history) now() position { return h[len(h)-1] }

func readHistory(ctx context.Context, conn *pgconn.PgConn) (history, error) {
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return nil, err
	}
	now := position{timeline: uint32(system.Timeline), lsn: system.XLogPos}
	if now.system, err = strconv.ParseUint(system.SystemID, 10, 64); err != nil {
		return nil, err
	}
	var file pglogrepl.TimelineHistoryResult
	if system.Timeline > 1 {
		if file, err = pglogrepl.TimelineHistory(ctx, conn, system.Timeline); err != nil {
			return nil, err
		}
	}
	return parseHistory(string(file.Content), now)
}

func parseHistory(file string, now position) (h history, err error) {
	for line := range strings.Lines(file) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		past, end := position{system: now.system, began: now.began}, ""
		if _, err = fmt.Sscan(line, &past.timeline, &end); err == nil {
			past.lsn, err = pglogrepl.ParseLSN(end)
		}
		if err != nil {
			return nil, fmt.Errorf("the timeline's history has the line %s: %w", fault.Quote(line), err)
		}
		h, now.began = append(h, past), past.lsn
	}
	return append(h, now), nil
}

// lacks says why a position is not in the history, or returns "".
func (h history) lacks(p position) string {
	now := h.now()
	if p.system != now.system {
		return fmt.Sprintf("the server is another cluster: its system identifier is %d, and the one captured had %d", now.system, p.system)
	}
	for _, t := range h {
		switch {
		case t.timeline != p.timeline || t.began != p.began:
		case p.lsn <= t.lsn:
			return ""
		case t == now:
			return fmt.Sprintf("the server's log ends at %s, before %s, which was captured: it has been restored from a backup", t.lsn, p.lsn)
		default:
			return fmt.Sprintf("the server left timeline %d at %s, before %s, which was captured: changes were published that it does not have", t.timeline, t.lsn, p.lsn)
		}
	}
	return fmt.Sprintf("the server is on timeline %d, which does not descend from the timeline %d that was captured: it may be an old primary", now.timeline, p.timeline)
}
