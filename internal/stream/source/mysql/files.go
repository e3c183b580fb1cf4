package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/tieout/tieout/internal/stream/source"
)

type logFile struct {
	name string
	size int64
}

// logFiles lists at least one, oldest first.
func (s *server) logFiles(ctx context.Context) (files []logFile, err error) {
	rows, err := ask(ctx, s.pool, "SHOW BINARY LOGS")
	if err == nil && len(rows) == 0 {
		err = errors.New("it has no binary log")
	}
	for _, row := range rows {
		files = append(files, logFile{row[0], number(row[1])})
	}
	return files, err
}

// setBefore returns the transactions that came before a file.
func (s *server) setBefore(ctx context.Context, f *facts, file string) (set string, err error) {
	if f.mariadb {
		err = s.pool.QueryRowContext(ctx, "SELECT BINLOG_GTID_POS(?, 4)", file).Scan(&set)
		return set, err
	}
	const kind, info = 2, 5
	rows, err := ask(ctx, s.pool, "SHOW BINLOG EVENTS IN ? LIMIT 2", file)
	for _, row := range rows {
		if row[kind] == "Previous_gtids" {
			set = oneLine(row[info])
		}
	}
	return set, err
}

// fileOf returns the place of the file in which the log goes on after a set, or -1 if that is gone.
func (s *server) fileOf(ctx context.Context, f *facts, files []logFile, set string) (at int, err error) {
	at = sort.Search(len(files), func(i int) bool {
		before, failure := s.setBefore(ctx, f, files[i].name)
		err = cmp.Or(err, failure)
		return !f.flavour.Within(before, set)
	})
	return at - 1, err
}

// Retained counts whole files where it does not know the place in one: after a failover, or behind a prepared transaction.
func (d *shard) Retained(ctx context.Context, after source.Position) (bytes int64, err error) {
	at, err := parsePosition(after)
	if err != nil {
		return 0, d.stop(err.Error(), "")
	}
	err = d.onPrimary(ctx, "measuring the log", func(s *server, f *facts) error {
		st, err := s.state(ctx, f)
		if err != nil {
			return err
		}
		files, err := s.logFiles(ctx)
		if err != nil {
			return err
		}
		first := slices.IndexFunc(files, func(file logFile) bool { return file.name == at.file })
		if first >= 0 && st.id == at.server && at.from == "" {
			bytes = -min(at.offset, files[first].size)
		} else if first, err = s.fileOf(ctx, f, files, cmp.Or(at.from, at.done)); err != nil {
			return err
		}
		for _, file := range files[max(first, 0):] {
			bytes += file.size
		}
		return nil
	})
	return bytes, err
}

// checkPlace stops the source if the server's files no longer reach the place that we read up to in them. After a reset, or
// a crash that lost the end of a file, it gives the GTIDs that we have published to other transactions, which it would not send.
func (f *follower) checkPlace(files []logFile, st state) error {
	at, last := slices.IndexFunc(files, func(file logFile) bool { return file.name == f.at.file }), len(files)-1
	newest := files[last].name
	if at >= 0 && files[at].size >= f.at.offset || at < 0 && (len(f.at.file) != len(newest) || f.at.file < newest) {
		return nil
	}
	// A server that was built again from a backup has other files too, but what we have read comes before them.
	next := files[0]
	if at >= 0 && at < last {
		next = files[at+1]
	}
	before, err := f.server.setBefore(f.ctx, f.facts, next.name)
	if err != nil || f.facts.flavour.Within(f.at.done, before) || next == files[0] && before+st.purged != "" {
		return err
	}
	return f.stop(fmt.Sprintf("the log no longer reaches the place %s up to which it was read: it has been reset, or a crash has cut it short", f.place()), "")
}
