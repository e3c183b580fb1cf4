package schedule_test

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/schedule"
)

func TestNoDateOvertakesWhereThatCouldChangeAResult(t *testing.T) {
	for tasks, why := range map[string]string{
		"x: {after: up, do: {writes: t, by: day}}":                                  "",
		"x: {do: {reads: u, writes: t, by: day}}":                                   "",
		"x: {after: up, do: {writes: t}}":                                           "x does not write table t by date",
		"x: {after: up, do: {reads: t, scans: all, writes: t, by: day}}":            "x may read other dates of table t",
		"x: {do: {reads: u, scans: all, writes: t, by: day}}":                       "x may read other dates of table u",
		"x: {after: up, do: {remembers: much}}":                                     "x may depend on the runs before it",
		"s: {do: {writes: t, by: province}}, x: {after: up, do: {reads: t}}":        "s does not write table t by date",
		"stage: {do: {writes: t}}, x: {after: up, do: {writes: finished, by: day}}": "stage does not write table t by date",
	} {
		rigged(t, func(r *rig) {
			r.release("flow: up\ntasks: {x: {do: {writes: u, by: day}}}")
			r.release("flow: g\ntasks: {" + tasks + "}")
			first := r.trigger("g", "1999-12-02")
			r.trigger("g", "1999-12-03")
			r.trigger("up", "1999-12-03")
			r.drain()
			r.equal(r.show(first).Keeps, why)
			if why == "" {
				r.equal(r.runs("g"), "[12-02:v1:running 12-03:v1:succeeded]")
			} else {
				r.equal(r.runs("g"), "[12-02:v1:running 12-03:v1:queued]")
				r.equal(strings.Contains(r.listing(schedule.Filter{}), "keeps its turn, since "+why), "true")
			}
			r.trigger("up", "1999-12-02")
			r.drain()
			r.equal(r.runs("g"), "[12-02:v1:succeeded 12-03:v1:succeeded]")
		})
	}
}

func TestAVersionThatNeedsOrderOvertakesNoEarlierOne(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: up\ntasks: {x: {do: it}}")
		r.release("flow: g\ntasks: {x: {after: up, do: {writes: t, by: day}}}")
		r.trigger("g", "1999-12-02")
		r.drain()
		r.release("flow: g\ntasks: {x: {do: {reads: t, scans: all, writes: t, by: day}}}")
		later := r.trigger("g", "1999-12-03")
		r.drain()
		r.equal(r.show(later).Behind, "1")
		r.trigger("up", "1999-12-02")
		r.drain()
		r.equal(r.runs("g"), "[12-02:v1:succeeded 12-03:v2:succeeded]")
	})
}
