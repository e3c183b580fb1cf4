package release_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestTheReviewerSeesChangesAndWhatTheyReach(t *testing.T) {
	d := newDesk(t)
	d.released("night", "a: {touch: {writes: dw.a, by: day, columns: id fee, file: a.sql old.sql same.sql rates.bin}}\n  x: {touch: dw.x}",
		"a.sql", "select id,\n\tfee\n", "old.sql", "gone\n", "same.sql", "kept\n", "rates.bin", "\x00\x01")
	d.released("report", "b: {touch: {reads: dw.a, columns: fee, writes: dw.b}}\n  y: {touch: {reads: dw.x}}\n  apart: {touch: dw.apart}\nowner: finance")
	d.released("last", "c: {touch: dw.c, after: report}")
	d.must(d.submit(d.tried("night", "a: {touch: {writes: dw.a, columns: id, file: a.sql same.sql rates.bin}}",
		"a.sql", "select id,\n\t1 \x1b[2K\rhidden\xff\n", "same.sql", "kept\n", "rates.bin", "\x00\x02\xff")))
	before := d.logged()
	text := d.text(d.review("night"))
	d.holds(text, "--- a/a.sql\n+++ b/a.sql\n@@ -1,2 +1,2 @@\n select id,\n-    fee\n+    1 \\x1b[2K\\rhidden\uFFFD\n", "--- a/old.sql\n+++ /dev/null",
		"rates.bin is changed, from 2 bytes to 3, and is not shown since it is not text",
		"  flow.yaml:3:23: table dw.a would lose its column fee, which may be read by report.b",
		"table dw.a is written by day, and would be written whole", "no flow would write table dw.x, which is read by report.y",
		"report.b reads table dw.a of night.a (owner: finance)\n  last.c follows report\n  report.y reads table dw.x of night.x", "tieout flow approve night 2")
	if strings.Contains(text, "kept") || strings.Contains(text, "apart") || strings.Contains(text, "tieout-flow-") || !slices.Equal(before, d.logged()) {
		t.Errorf("it shows too much, or has changed the books:\n%s", text)
	}
	d.holds(d.text(release.Diff(d.ctx, d.bob, "night", 2, 1)), "+gone")
	d.holds(d.text(release.Diff(d.ctx, d.bob, "night", 0, 1)), "No difference")
	d.holds(d.text(release.DiffFiles(d.ctx, d.bob, d.load("last", "c: {touch: dw.c}"), 0)), "+  c: {touch: dw.c}")
}

func TestLints(t *testing.T) {
	d := newDesk(t)
	d.released("night", "a: {touch: {writes: dw.a, by: day province}}")
	const clean = "flow: other\nowner: ops\ndefaults: {timeout: 1h}\n"
	many := "partitions: [" + strings.Join(strings.Split("abcdefghijklmnopqrstuvwxyz0123456", ""), ", ") + "]\n"
	for text, want := range map[string]string{
		clean + "tasks: {t: {touch: {reads: dw.a, filter: DAY, writes: dw.日报}}}":          "",
		clean + "tasks: {t: {touch: {reads: dw.a, filter: amount}}}":                      "no_partition_filter",
		clean + "tasks: {t: {touch: {writes: dw.t, by: day}}, u: {touch: {reads: dw.t}}}": "no_partition_filter",
		clean + "tasks: {t: {touch: dw.Daily main.b dw.tmp_c dw.d_20261130 dw.contest}}":  "draft_name draft_name no_schema table_name",
		clean + "tasks: {t: {touch: dw.t, timeout: 48h, memory: 64GiB, priority: core}}":  "core_priority long_timeout much_memory",
		clean + "tasks: {t: {touch: dw.t, retries: 50, retry_after: 0s}}":                 "hasty_retries many_retries",
		clean + many + "tasks: {t: {touch: dw.t}}":                                        "unused_partitions",
		clean + many + "tasks: {t: {touch: dw.t, each: partition}}":                       "wide_fan_out",
		clean + many + "parallel: 1\ntasks: {t: {touch: dw.t, each: partition}}":          "serial_partitions",
		clean + "parallel: 9999\ntasks: {t: {touch: dw.t}}":                               "over_capacity",
		clean + "schedule: 0 1 * * *\ntasks: {t: {touch: dw.t}}":                          "no_alert no_timezone",
		"flow: night_v2\ntasks: {t: {touch: dw.t}, u: {touch: dw.u}}":                     "draft_name no_owner no_timeout",
	} {
		f, err := tasktest.Load(t, touching, text)
		d.must(nil, err)
		checked, err := release.Check(d.ctx, d.ann, f)
		d.must(nil, err)
		var rules []string
		for _, l := range checked.Lints {
			rules = append(rules, l.Rule)
		}
		if slices.Sort(rules); strings.Join(rules, " ") != want {
			t.Errorf("%s\nhas %v, want %s", text, rules, want)
		}
	}
}
