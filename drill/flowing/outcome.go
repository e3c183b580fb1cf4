//go:build integration

package flowing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tieout/tieout/bench/rig"
)

type run struct {
	Run                      int
	Flow, Date, State, Ended string
}

func (s *site) askJSON(ctx context.Context, answer any, line string) error {
	out, err := s.Ask(ctx, strings.Fields(line+" --json")...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, answer)
}

func (s *site) runs(ctx context.Context) ([]run, error) {
	var listing struct{ Runs []run }
	err := s.askJSON(ctx, &listing, "flow runs --env production --limit 100000")
	return listing.Runs, err
}

// outcome is all that a backfill has left, by what it is.
type outcome struct {
	parts    map[string]string
	attempts int
}

func (o *outcome) equals(want *outcome) (err error) {
	for part, text := range want.parts {
		if o.parts[part] != text {
			err = errors.Join(err, fmt.Errorf("wrong result: %s is\n%.2000s\nand undisturbed it is\n%.2000s", part, o.parts[part], text))
		}
	}
	return err
}

// finish runs what is left, and checks what can be known without a second backfill.
func (s *site) finish(ctx context.Context) (o *outcome, err error) {
	o = &outcome{parts: map[string]string{}}
	if err := s.Do(ctx, "scheduler --until-idle --lease 2s"); err != nil {
		return nil, err
	}
	if o.attempts, err = s.checkRuns(ctx); err != nil {
		return nil, err
	}
	keep := func(part string, text []byte, failed error) {
		o.parts[part], err = string(text), errors.Join(err, failed)
	}
	for _, query := range []string{"select day, province, count(*), sum(due), sum(hash(ref, due)) from ods.payments group by all order by all", "select * from dw.daily order by all"} {
		text, failed := s.Ask(ctx, "query", query)
		keep(query, text, failed)
	}
	s.mart.SetMaxIdleConns(0)
	for _, table := range []string{"mart.payments", "mart.totals"} {
		var text []byte
		failed := s.mart.QueryRowContext(ctx, `SELECT count(*) || ' ' || sum(due) || ' ' || md5(string_agg(t::text, ',' ORDER BY t::text)) FROM `+table+` t`).Scan(&text)
		if keep(table, text, failed); failed == nil && !strings.Contains(string(text), fmt.Sprintf(" %d.%02d ", s.cents/100, s.cents%100)) {
			err = errors.Join(err, fmt.Errorf("wrong result: %s has %s, and the files %d cents", table, text, s.cents))
		}
	}
	for _, folder := range [][2]string{{"out", ".csv"}, {"out", ".sha256"}, {"archive", ".csv"}, {"scores", ""}} {
		text, failed := rig.Fingerprint(filepath.Join(s.Dir, folder[0]), folder[1])
		keep(folder[0]+"/*"+folder[1], []byte(text), failed)
	}
	breaks, failed := s.Ask(ctx, "breaks", "list", "--json", "--limit", "100000")
	if want := s.days * len(provinces); failed == nil && strings.Count(string(breaks), "\n") != want {
		failed = fmt.Errorf("wrong result: %d breaks are open, and not %d", strings.Count(string(breaks), "\n"), want)
	}
	return o, errors.Join(err, failed, s.checkValues(ctx), s.Do(ctx, "audit verify"))
}

// checkRuns returns the attempts of all their tasks.
func (s *site) checkRuns(ctx context.Context) (attempts int, err error) {
	runs, err := s.runs(ctx)
	seen := map[string]int{}
	for _, r := range runs {
		var report struct{ Tasks []struct{ Attempts int } }
		if seen[r.Flow+r.Date]++; r.State != "succeeded" {
			shown, _ := s.Ask(ctx, "flow", "show", strconv.Itoa(r.Run))
			return 0, fmt.Errorf("wrong result: a run did not succeed:\n%s", shown)
		}
		err = errors.Join(err, s.askJSON(ctx, &report, fmt.Sprint("flow show ", r.Run)))
		for _, t := range report.Tasks {
			attempts += t.Attempts
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for day := range s.days {
		date := dateOf(day)
		if jobs := len(s.jobs["/production/jobs/"+date]); seen["night"+date] != 1 || seen["report"+date] != 1 || jobs != 1 {
			err = errors.Join(err, fmt.Errorf("wrong result: %s has %d runs of night, %d of report, and %d outside jobs", date, seen["night"+date], seen["report"+date], jobs))
		}
	}
	return attempts, err
}

// checkValues sees that the parameter has stayed text.
func (s *site) checkValues(ctx context.Context) error {
	stored, err := s.Ask(ctx, "query", "select distinct memo from dw.daily")
	scored, failed := os.ReadFile(filepath.Join(s.Dir, "scores", dateOf(s.days-1)))
	if _, pasted := os.Stat(filepath.Join(s.Dir, "pasted")); pasted == nil || !strings.Contains(string(stored), memo) || string(scored) != memo+"\n" {
		return errors.Join(err, failed, fmt.Errorf("wrong result: the parameter came out as %q and %q", stored, scored))
	}
	return nil
}
