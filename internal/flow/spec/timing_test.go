package spec_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestTimingFaultsHaveTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		`schedule: "61 1 * * *"`:                            `flow.yaml:2:11: the cron line "61 1 * * *" cannot be read`,
		`schedule: {cron: "1 * * *"}`:                       `flow.yaml:2:18: the cron line "1 * * *" has 4 fields`,
		`schedule: “30 1 * * *”`:                            "has the quotation mark “ in it",
		`schedule: "30 1，2 * * *"`:                          "has the character '，' in it",
		`schedule: "30 1 * * monday"`:                       `has "monday" where a number`,
		`schedule: "30 1- * * *"`:                           "lacks a number",
		`schedule: "@every day"`:                            "needs a length of time",
		`schedule: "0 0 30 2 *"`:                            "a day that never comes",
		`schedule: "TZ=UTC 0 0 * * *"`:                      "belongs under the key timezone",
		`schedule: "@manual"`:                               "flow.yaml:2:11: the cron line",
		`schedule: {date: soon}`:                            `date cannot be "soon"`,
		`schedule: {from: 2026-02-02, through: 2026-02-01}`: "no date is from",
		`timezone: Mars/Base`:                               "flow.yaml:2:11: there is no time zone",
		`triggers: {files: "{dat}.csv"}`:                    `did you mean "date"?`,
		`defaults: {deadline: "25:00"}`:                     `deadline cannot be "25:00"`,
		`triggers: {files: "{{ ds }}.csv"}`:                 "is not a placeholder here",
		`defaults: {alert: ops}`:                            `no channel "ops"`,
		"params: {a: }\nschedule: '@daily'":                 "nobody could give the parameter a",
	} {
		if _, err := tasktest.Load(t, touching, "flow: night\n"+text+"\ntasks: {a: {touch: x}}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func slotsOf(timing spec.Timing, from time.Time, length time.Duration) (slots []spec.Slot) {
	for slot, ok := timing.Next(from); ok && slot.At.Sub(from) <= length; slot, ok = timing.Next(slot.At) {
		slots = append(slots, slot)
	}
	return slots
}

// The reference watches a zone's clock through each half hour.
func TestSlotsAnswerToAWalkOfTheClock(t *testing.T) {
	const step, length = 30 * time.Minute, 400 * 24 * time.Hour
	random := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Santiago", "Asia/Shanghai"} {
		for line, hours := range map[string][]int{"30 0 * * *": {0}, "30 1,2 * * *": {1, 2}, "30 23 * * *": {23}, "30 * * * *": nil} {
			timing, from := spec.Timing{Cron: line, Zone: zone, Offset: -1}, time.Date(2025+random.IntN(3), 1, 1+random.IntN(365), 0, 0, 0, 0, time.UTC)
			clockAt := func(at time.Time) time.Time {
				clock, _ := time.Parse(time.DateTime, at.In(timing.Location()).Format(time.DateTime))
				return clock
			}
			var want []spec.Slot
			for at, furthest := from.Add(step), clockAt(from); at.Sub(from) <= length; at = at.Add(step) {
				if hours == nil {
					furthest = clockAt(at).Add(-step)
				}
				for furthest.Before(clockAt(at)) {
					if furthest = furthest.Add(step); furthest.Minute() == 30 && (hours == nil || slices.Contains(hours, furthest.Hour())) {
						want = append(want, spec.Slot{At: at, Date: furthest.AddDate(0, 0, -1).Format(time.DateOnly)})
					}
				}
			}
			if got := slotsOf(timing, from, length); !slices.Equal(got, want) {
				t.Errorf("%s in %s from %v: %d slots, and not the %d expected", line, zone, from, len(got), len(want))
			}
		}
	}
}

func TestDatesOfASchedule(t *testing.T) {
	monthEnd := spec.Timing{Cron: "0 0 1 * *", Zone: "Asia/Shanghai", Offset: -1, From: "2026-02-01", Through: "2026-03-31"}
	if got := slotsOf(monthEnd, time.Unix(0, 0), 1<<62); len(got) != 2 || got[0].Date != "2026-02-28" || got[1].At.Format(time.RFC3339) != "2026-03-31T16:00:00Z" {
		t.Error(got)
	}
	if !monthEnd.HasSlot("2026-02-28") || monthEnd.HasSlot("2026-03-01") || monthEnd.HasSlot("2026-01-31") {
		t.Error("the wrong dates have slots")
	}
	if got := (spec.Watching{By: "03:00"}).Deadline(time.Date(2026, 3, 1, 15, 0, 0, 0, time.UTC), monthEnd); got.Format(time.RFC3339) != "2026-03-01T19:00:00Z" {
		t.Error(got)
	}
}
