package matching

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tieout/tieout/bench/workload"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
)

// wideChanges returns a file of the wide job as changes to the columns that its plan reads. A quarter
// of the rows first come with another amount. Events are 10 µs apart, and the side's rows follow them by a lag.
func wideChanges(b *testing.B, dir string, side *planJob, index int, lag int64) (*change.Schema, []change.Change) {
	s := side.plan.Sides[index]
	text, err := os.ReadFile(filepath.Join(dir, s.Name+".csv"))
	if err != nil {
		b.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	columns, places := []string{"id integer key"}, []int{}
	for _, f := range s.Live.Fields {
		columns, places = append(columns, f.Name+" "+f.Type.String()), append(places, slices.Index(rows[0], f.Column))
	}
	schema, voucher := jobtest.Table(s.Name, columns...), slices.Index(rows[0], "voucher")
	amount := slices.IndexFunc(columns, func(c string) bool { return strings.Contains(c, "decimal") })
	var changes []change.Change
	for id, r := range rows[1:] {
		event, _ := strconv.ParseInt(r[voucher][1:], 10, 64)
		when, cells := at(0)+event/13*10+lag, []string{strconv.Itoa(id)}
		for _, place := range places {
			cells = append(cells, r[place])
		}
		var before change.Row
		after := change.RowOf(cells...)
		if cells[amount] = "1.00"; id%4 == 0 {
			before = change.RowOf(cells...)
			changes, when = append(changes, jobtest.Change(schema, when, int64(id), nil, before)), when+int64(id%50_000)
		}
		changes = append(changes, jobtest.Change(schema, when, int64(id), before, after))
	}
	return schema, changes
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// unwanted opens a job as a watch does when nothing reads its matches.
type unwanted struct{ *planJob }

func (u unwanted) Open(ctx context.Context, p job.Partition) (job.Task, error) {
	p.Wanted = false
	return u.planJob.Open(ctx, p)
}

// BenchmarkWide drains b.N events, of about 2.5 changes each, in rounds of 25,000 changes. The window holds 100,000 rows.
func BenchmarkWide(b *testing.B) {
	for _, c := range []struct {
		partitions int
		lag        time.Duration
		memory     int64
	}{{1, 10 * time.Millisecond, 128 << 20}, {4, 10 * time.Millisecond, 128 << 20}, {4, 200 * time.Millisecond, 128 << 20}, {4, 10 * time.Millisecond, 32 << 20}} {
		b.Run(fmt.Sprintf("partitions=%d,lag=%s,MiB=%d", c.partitions, c.lag, c.memory>>20), func(b *testing.B) {
			dir := b.TempDir()
			if err := workload.Wide(dir, uint64(b.N), 1); err != nil {
				b.Fatal(err)
			}
			yaml, err := os.ReadFile(filepath.Join(dir, workload.PlanFile))
			if err != nil {
				b.Fatal(err)
			}
			live := strings.NewReplacer("from: orders.csv", "from: {table: orders}\n    time: committed", "from: ledger.csv", "from: {table: ledger}\n    time: committed")
			j := jobOf(b, "window: 500ms\n"+live.Replace(string(yaml)), "orders", "ledger")
			orders, changes := wideChanges(b, dir, j, 0, 0)
			ledger, more := wideChanges(b, dir, j, 1, c.lag.Microseconds())
			changes = append(changes, more...)
			slices.SortFunc(changes, func(x, y change.Change) int { return cmp.Or(cmp.Compare(x.Time, y.Time), cmp.Compare(x.Seq, y.Seq)) })
			rig := jobtest.New(b, jobtest.Options{Partitions: c.partitions, Memory: c.memory / int64(c.partitions), OnDisk: true}, []job.Job{unwanted{j}}, orders, ledger)
			runtime.GC()
			b.ResetTimer()
			began := cpuTime()
			pprof.Do(b.Context(), pprof.Labels("part", "rounds"), func(context.Context) {
				for rest := changes; len(rest) > 0; {
					n := min(25_000, len(rest))
					for n < len(rest) && rest[n].Time == rest[n-1].Time {
						n++
					}
					rig.Advance(rest[n-1].Time, rest[:n]...)
					rig.Reports, rest = nil, rest[n:]
				}
				rig.Advance(changes[len(changes)-1].Time + j.window)
			})
			b.ReportMetric(float64(cpuTime()-began)/float64(len(changes)), "cpu-ns/change")
		})
	}
}
