//go:build integration

package streams

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
	"github.com/tieout/tieout/internal/watch/gate"
	"github.com/tieout/tieout/internal/watch/status"
)

// BacklogWindow is that of the plan that drains a backlog.
const BacklogWindow = 3 * time.Second

const wideTables = `
CREATE TABLE shop.orders (id bigint PRIMARY KEY, order_no varchar(16), merchant varchar(8), store varchar(8), order_type varchar(8), price decimal(12,2),
  qty int, returned int, rebate decimal(12,2), currency char(3), method varchar(8), trade_date date, voucher varchar(12), remark varchar(40));
CREATE TABLE shop.ledger (id bigint PRIMARY KEY, entry_no varchar(12), ref varchar(20), merchant varchar(8), region varchar(8), direction varchar(3), cash decimal(12,2),
  credit decimal(12,2), currency char(3), channel varchar(8), book_date date, voucher varchar(12), status varchar(8))`

// Pass is one reading of a backlog.
type Pass struct {
	Changes   int64
	Took, CPU time.Duration
	Peak      int64 // of a watch
}

// PerCore returns the changes for each second of processor time.
func (p Pass) PerCore() float64 { return float64(p.Changes) / p.CPU.Seconds() }

// Backlog is a tenth of some changes through a watch, all of them through another, and all through a consumer that only decodes.
type Backlog struct{ Tenth, Whole, Decoded Pass }

// backlog is the wide job's rows in MySQL. One row in four comes with a wrong amount, which a later transaction corrects.
type backlog struct {
	*site
	stream  workload.WideStream
	ids     [2]int64
	changes int64
	through time.Time
}

// Backlog has MySQL's changes captured into Kafka, and then drains them with the capture stopped. Each watch is a new
// process with no state, and is timed until its gate answers, which is when its breaks are in the books.
func (b *Bench) Backlog(ctx context.Context, changes int64) (result Backlog, err error) {
	s, err := b.newSite(ctx, MySQL, "backlog", wideTables, "orders", "ledger")
	if err != nil {
		return result, err
	}
	defer func() { err = s.close(err) }()
	l := &backlog{site: s, stream: workload.WideStream{Seed: 1}}
	if err = l.fill(ctx, changes/10); err != nil {
		return result, err
	}
	if result.Tenth, err = l.drain(ctx, "tenth"); err != nil {
		return result, err
	}
	if err = s.startCapture(ctx); err == nil {
		err = l.fill(ctx, changes)
	}
	if err != nil {
		return result, err
	}
	s.db.SetMaxIdleConns(0) // or closing it would fail
	s.server.Halt()
	if result.Decoded, err = l.decode(ctx); err == nil {
		result.Whole, err = l.drain(ctx, "whole")
	}
	return result, err
}

// fill leaves the capture stopped, with every window closed.
func (l *backlog) fill(ctx context.Context, changes int64) error {
	log.Printf("writing and capturing %d changes", changes-l.changes)
	for l.changes < changes {
		script, err := l.script(1000)
		if err == nil {
			_, err = l.db.ExecContext(ctx, script)
		}
		if err != nil {
			return err
		}
	}
	l.through = time.Now()
	return l.capture.Stop(l.awaitCapture(ctx, l.through.Add(BacklogWindow)))
}

// script returns four transactions for some events.
func (l *backlog) script(events uint64) (string, error) {
	rows, err := l.stream.Next(events)
	var inserts, updates strings.Builder
	for side, table := range []struct{ name, amount string }{{"orders", "rebate"}, {"ledger", "cash"}} {
		first := l.ids[side] + 1
		fmt.Fprintf(&inserts, "INSERT INTO shop.%s VALUES ", table.name)
		for i, row := range rows[side] {
			if l.ids[side]++; i > 0 {
				inserts.WriteByte(',')
			}
			inserts.WriteString("(" + strconv.FormatInt(l.ids[side], 10))
			for c, cell := range row {
				if workload.WideColumns[side][c] == table.amount && l.ids[side]%4 == 0 {
					inserts.WriteString("," + cell + "+7")
					l.changes++
				} else {
					inserts.WriteString(",'" + cell + "'")
				}
			}
			inserts.WriteByte(')')
			l.changes++
		}
		inserts.WriteByte(';')
		fmt.Fprintf(&updates, "UPDATE shop.%s SET %s = %[2]s - 7 WHERE id >= %d AND id %% 4 = 0;", table.name, table.amount, first)
	}
	return inserts.String() + updates.String(), err
}

func (l *backlog) drain(ctx context.Context, name string) (p Pass, err error) {
	log.Printf("draining %d changes through a watch", l.changes)
	syscall.Sync()
	began := time.Now()
	w, err := l.startWatch(ctx, name, fmt.Sprintf("window: %v\n%s", BacklogWindow, workload.LiveWidePlan()))
	if err != nil {
		return p, err
	}
	var answer gate.Answer
	var now status.Status
	err = w.await(ctx, "the backlog to be checked", func(s *status.Status) bool { now = *s; return !s.Checked.Before(l.through) })
	if err == nil {
		err = w.get(ctx, "/gate?wait=2m&through="+url.QueryEscape(l.through.Format(time.RFC3339Nano)), &answer)
	}
	if p = (Pass{Changes: l.changes, Took: time.Since(began)}); err == nil {
		p.Peak, err = rig.PeakOf(w.Cmd.Process.Pid)
	}
	if err = w.Stop(errors.Join(err, l.judge(&answer, &now))); err == nil {
		p.CPU = w.Cmd.ProcessState.UserTime() + w.Cmd.ProcessState.SystemTime()
	}
	return p, err
}

func (l *backlog) judge(answer *gate.Answer, now *status.Status) error {
	truth := l.stream.Truth()
	var matches int64
	for _, n := range truth.Passes {
		matches += n
	}
	want := fmt.Sprintf("%d changes, %d matches, %d breaks, no doubts", l.changes, matches, truth.Breaks["orders"]+truth.Breaks["ledger"])
	doubts := "no doubts"
	if len(answer.Reasons) > 0 || answer.Quarantined > 0 {
		doubts = fmt.Sprint(answer.Reasons, " and ", answer.Quarantined, " in quarantine")
	}
	if got := fmt.Sprintf("%d changes, %d matches, %d breaks, %s", now.Changes, now.Jobs["plan"]["matches"], answer.Breaks, doubts); got != want {
		return fmt.Errorf("wrong result: found %s, but the truth is %s", got, want)
	}
	return nil
}

// decode reads the changes in this process, which does nothing else meanwhile.
func (l *backlog) decode(ctx context.Context) (p Pass, err error) {
	c, err := spec.Load(l.capture.File)
	if err != nil {
		return p, err
	}
	began, used := time.Now(), ownCPU()
	b, err := transport.Open(ctx, &connect.Resolver{}, c)
	if err != nil {
		return p, err
	}
	defer b.Close()
	f, err := feed.Open(ctx, b, bus.Start{Streams: []string{"orders", "ledger"}})
	if err != nil {
		return p, err
	}
	defer f.Close()
	for p.Changes < l.changes {
		batch, err := f.Next(ctx)
		if err != nil {
			return p, err
		}
		p.Changes += int64(len(batch.Changes))
	}
	p.Took, p.CPU = time.Since(began), ownCPU()-used
	return p, nil
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
