package mysql

import (
	"cmp"
	"context"
	"errors"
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
