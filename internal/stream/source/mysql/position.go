package mysql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

// position is stored as KIND|done|from|server|file:offset. The kind ends with the version of this format.
type position struct {
	mariadb bool
	// done is the GTIDs that have been handed over.
	done string
	// from, unless it is "", is the earlier set after which a prepared XA transaction's rows are found.
	from string
	// The rest is where done ends in one server's files. It serves to measure the log, and to notice one that has shrunk.
	server int64
	file   string
	offset int64
}

func (p *position) appendKind(dst []byte) []byte {
	if p.mariadb {
		return append(dst, "mariadb1|"...)
	}
	return append(dst, "mysql1|"...)
}

// appendRest adds what follows done.
func (p *position) appendRest(dst []byte) []byte {
	dst = append(append(append(dst, '|'), p.from...), '|')
	return appendPlace(append(strconv.AppendInt(dst, p.server, 10), '|'), p.file, p.offset)
}

func appendPlace(dst []byte, file string, offset int64) []byte {
	return strconv.AppendInt(append(append(dst, file...), ':'), offset, 10)
}

func (p position) text() source.Position {
	return source.Position(p.appendRest(append(p.appendKind(nil), p.done...)))
}

func parsePosition(text source.Position) (position, error) {
	parts := strings.SplitN(string(text), "|", 5)
	// Sets go into a statement, so they may hold nothing but what sets do.
	if len(parts) < 5 || parts[0] != "mysql1" && parts[0] != "mariadb1" || !strings.Contains(parts[4], ":") ||
		strings.Trim(parts[1]+parts[2], "0123456789abcdefghijklmnopqrstuvwxyz_-:,") != "" {
		return position{}, fmt.Errorf("the position %s is not one of MySQL or MariaDB, or a later release wrote it", fault.Quote(string(text)))
	}
	colon := strings.LastIndexByte(parts[4], ':')
	return position{
		mariadb: parts[0] == "mariadb1", done: parts[1], from: parts[2],
		server: number(parts[3]), file: parts[4][:colon], offset: number(parts[4][colon+1:]),
	}, nil
}
