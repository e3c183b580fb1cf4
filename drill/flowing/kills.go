//go:build integration

package flowing

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/bench/rig"
)

// disturb keeps the backfill from ending until it has made its kills. Between two, it may strike a task.
func (s *site) disturb(ctx context.Context, schedulers, kills int) (struck string, err error) {
	var all []*rig.Service
	defer func() {
		for _, scheduler := range all {
			err = scheduler.Stop(err)
		}
	}()
	for range schedulers {
		all = append(all, s.Scheduler("--lease", "2s"))
		if err := all[len(all)-1].Start(ctx); err != nil {
			return "", err
		}
	}
	var programs, sessions int
	for range kills {
		if err := s.keepBusy(ctx); err != nil {
			return "", err
		}
		victim := all[s.random.IntN(len(all))]
		pause := func() { time.Sleep(time.Duration(50+s.random.IntN(600)) * time.Millisecond) }
		switch pause(); s.random.IntN(3) {
		case 0:
			programs += killChildren(victim.Cmd.Process.Pid)
		case 1:
			var ended int
			err = s.admin.QueryRowContext(ctx, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = $1`, s.name).Scan(&ended)
			sessions += ended
		}
		pause()
		if err := errors.Join(err, victim.Ended(), victim.Cmd.Process.Kill(), victim.Stop(nil), victim.Start(ctx)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d kills of a scheduler, %d of its programs and warehouses, and %d of its tasks' sessions", kills, programs, sessions), nil
}

func (s *site) keepBusy(ctx context.Context) error {
	const ahead = 4
	runs, err := s.runs(ctx)
	if err != nil {
		return err
	}
	unfinished := 0
	for _, r := range runs {
		if r.Flow == "night" && r.Ended == "" {
			unfinished++
		}
	}
	if unfinished >= ahead {
		return nil
	}
	return s.backfill(ctx, s.days+ahead)
}

// killChildren returns how many there were.
func killChildren(pid int) (killed int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil && syscall.Kill(child, syscall.SIGKILL) == nil {
				killed++
			}
		}
	}
	return killed
}
