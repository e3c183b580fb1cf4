package enginetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/flow/kinds/quality"
	"github.com/tieout/tieout/internal/flow/task"
)

const ofPartition = "table: dw.payments\npartition: {day: date, province: partition}\nrules:\n"

func (r *rig) lastCheck() *quality.Check {
	r.Helper()
	h, err := quality.List(r.Context(), r.site.Books, quality.Filter{Limit: 1})
	r.must(err)
	return h.Checks[0]
}

// Each line is a rule, its outcome, its figure, and how many samples it keeps.
const templateCases = `
not_null: id                                                        => passed 0 0
not_null: STATUS                                                    => warned 1 1
not_null: status, allow: 1                                          => passed 1 1
not_null: status, allow: 20%                                        => passed 1 1
not_null: status, allow: 19.9%                                      => warned 1 1
not_null: status, where: "id < 4 and province = :partition"         => passed 0 0
unique: id                                                          => warned 1 2
unique: id, where: amount > 0                                       => passed 0 0
unique: [id, amount]                                                => passed 0 0
unique: [province, account]                                         => warned 1 2
range: {column: amount, min: 0, max: 100}                           => warned 2 2
range: {column: amount, min: -0.01, below: 100.011}                 => passed 0 0
range: {column: id, above: 0.5, below: 3.5}                         => warned 1 1
range: {column: seen, min: "{date}", max: "{date}"}                   => warned 1 1
allowed: {column: status, values: [paid, refunded]}                 => warned 2 2
allowed: {column: id, values: [1, 2, 3, 4]}                         => passed 0 0
pattern: {column: account, regex: 'A\d'}                            => warned 1 1
reference: {column: account, table: dw.accounts, to: code}          => warned 1 1
reference: {column: account, table: dw.accounts, to: code, where: "opened <= :date"}, where: id > 0 => warned 2 2
reference: {columns: [id, account], table: dw.accounts, to: [id, code]} => warned 2 2
rows: 5                                                             => passed 5 0
rows: {min: 6}                                                      => warned 5 0
rows: {max: 4}, allow: 25%                                          => passed 5 0
rows: {max: 2}, where: status = 'paid'                              => passed 2 0
fresh: {column: seen, within: 1h}                                     => passed 2026-11-30_23:00:00 0
fresh: {column: seen, within: 59m}                                    => warned 2026-11-30_23:00:00 0
fresh: {column: seen, within: 0s, timezone: UTC}                      => passed 2026-11-30_23:00:00 0
fresh: {column: seen, within: 7d, of: now}                            => warned 2026-11-30_23:00:00 0
fresh: {column: day, within: 0s}                                    => passed 2026-11-30 0
total: {column: amount, table: dw.accounts, to: balance}            => warned 103.30 0
total: {column: amount, table: dw.accounts, to: balance}, allow: 0.001 => passed 103.30 0
total: {table: dw.payments, partition: {day: date}, where: id < 9}  => passed 5 0
check: amount * 2 >= 0 and id <> 99 -- a comment                    => warned 1 1
check: "exists (select 1 from dw.accounts a where a.id = payments.id)" => warned 1 1
sql: "select id, count(*) from dw.payments where day = :date group by id having count(*) > 1" => warned 1 1
sql: "select a.id from dw.payments a join dw.payments b on a.id = b.id + 50" => passed 0 0`

func testTemplates(r *rig) {
	const header = paid + " status account seen:timestamp"
	r.must(r.put(r.on(30, "js"), r.parted("payments"), header, "9|null|null|null|2027-01-01 00:00:00"))
	r.must(r.put(r.on(30, "gd"), r.parted("payments"), header,
		"1|1.10|paid|A1|2026-11-30 00:00:00", "2|2.20|paid|A2|2026-11-30 23:00:00", "3|100.01|PAID|A1|2026-11-29 23:59:59", "3|-0.01|refunded |A33|null", "4|null|null|null|null"))
	r.must(r.put(r.on(1, ""), r.whole("accounts"), "id:integer code opened:date balance:decimal3", "1|A1|2026-01-01|100", "1|A1|2026-01-01|3", "2|A2|2026-12-01|0.301", "3|null|null|null"))
	var rules, wanted []string
	for line := range strings.Lines(strings.TrimSpace(templateCases)) {
		rule, want, _ := strings.Cut(line, "=>")
		rules, wanted = append(rules, "- {strength: weak, "+strings.TrimSpace(rule)+"}"), append(wanted, strings.TrimSpace(want))
	}
	// The same rules judge the published table, and a new one before it is published.
	for kind, keys := range map[string]string{
		"quality": ofPartition + strings.Join(rules, "\n"),
		"sql": "query: select id, amount, status, account, seen from dw.payments where province = :partition\ninto: dw.fresh\npartition: {day: date, province: partition}\nquality:\n" +
			strings.NewReplacer("dw.payments", "dw.fresh", "payments.id", "fresh.id").Replace(strings.Join(rules, "\n")),
	} {
		var log bytes.Buffer
		run := r.on(30, "gd")
		run.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		r.must(r.run(run, kind, keys))
		for i, result := range r.lastCheck().Results {
			samples := 0
			if result.Samples != nil {
				samples = len(result.Samples.Rows)
			}
			if got := fmt.Sprint(result.Outcome, " ", strings.ReplaceAll(strings.TrimSuffix(result.Value, ".000000"), " ", "_"), " ", samples); got != wanted[i] {
				r.Errorf("%s, %s: got %s (%s); want %s", kind, rules[i], got, result.Found, wanted[i])
			}
		}
		if scans, warned := strings.Count(log.String(), "scanning for the rules"), strings.Count(templateCases, "warned"); scans != 1 || len(run.Result.Warnings) != warned {
			r.Errorf("%s: there were %d scans and %d warnings; want 1 and %d", kind, scans, len(run.Result.Warnings), warned)
		}
	}
}

// testPatterns holds each engine to Go's own matching.
func testPatterns(r *rig) {
	values := []string{"13800138000", "13800138000\n", "１３８", "abc", "ABC", "aBc ", "", "广东", "a.c", "a-c", "a\nc", `a\c`, "[x]", "é", "K", "😀", "a&c"}
	patterns := []string{`1\d{10}`, `^\d+$`, `(?i)abc`, `[a-c]+\s?`, `a.c`, `(?s)a.c`, `a[.\\&-]c`, `\p{Han}{2}`, `\w*`, `[^a]`, `\[x\]|abc|`, `(a|A)(b|B).*?`, `.`, `(?i)k`}
	r.must(r.put(r.on(30, "gd"), r.parted("payments"), "v", values...))
	keys := ofPartition
	for _, p := range patterns {
		keys += "- {strength: weak, pattern: {column: v, regex: '" + p + "'}}\n"
	}
	r.must(r.run(r.on(30, "gd"), "quality", keys))
	for i, result := range r.lastCheck().Results {
		unlike := 0
		for _, v := range values {
			if !regexp.MustCompile(`^(?:` + patterns[i] + `)$`).MatchString(v) {
				unlike++
			}
		}
		if result.Value != strconv.Itoa(unlike) {
			r.Errorf("%s values are unlike %s; want %d", result.Value, patterns[i], unlike)
		}
	}
}

func testStrong(r *rig) {
	const keys = `query: select id, amount from dw.source
into: dw.daily
partition: {day: date}
quality:
- {unique: id, strength: weak}
- {name: no refunds, range: {column: amount, min: 0}}
- sql: select 1 from dw.daily where day = :date and id in (select id from dw.later)`
	r.must(r.put(r.on(1, ""), r.whole("source"), paid, "1|1.00", "1|-2.00"))
	err := r.run(r.on(1, "gd"), "sql", keys) // the last rule would be an error, since dw.later is not there
	if r.refused(err, "flow.yaml:15:", `"no refunds"`, "1 of 2 rows with amount below 0", "nothing was published"); !errors.As(err, new(task.Final)) {
		r.Error("a failed rule would be tried again")
	}
	r.tables("source")
	c := r.lastCheck()
	if got := fmt.Sprint(c.Outcome, c.BeforePublishing, c.Results[0].Outcome, " ", c.Results[2].Outcome, " ", *c.Results[1].Samples.Rows[0][1]); got != "failedtruewarned skipped -2.00" {
		r.Errorf("the check is %s", got)
	}
	r.must(r.put(r.on(1, ""), r.whole("later"), "id:integer", "7"))
	r.must(r.put(r.on(1, ""), r.whole("source"), paid, "1|1.00"))
	r.must(r.run(r.on(1, "gd"), "sql", keys))
	r.must(r.put(r.on(1, ""), r.whole("source"), paid, "7|1.00"))
	r.refused(r.run(r.on(1, "gd"), "sql", keys), "the query found 1 row")
	r.holds("daily", "id", "1")
}

func testDrift(r *rig) {
	// One table has its earlier dates in it, and the other only in the history.
	for _, into := range []string{"dw.parted\npartition: {day: date, province: partition}", "dw.whole"} {
		night := func(day, rows int) error {
			r.must(r.put(r.on(1, ""), r.whole("source"), "id:integer", strings.Fields(strings.Repeat("1 ", rows))...))
			return r.run(r.on(day, "gd"), "sql", "query: select id from dw.source\nquality: {drift: {allow: 20%, dates: 2}}\ninto: "+into)
		}
		r.must(night(1, 10))
		r.must(night(2, 12))
		r.refused(night(3, 8), "8 rows against a mean of 11 on 2 earlier dates (-27.3%)", "20%")
		r.must(night(3, 13))
		r.refused(night(4, 0), "mean of 12.5")
		r.must(night(1, 99))
	}
}

func testSensitive(r *rig) {
	const secret = "13800138000"
	r.must(r.put(r.on(30, "gd"), r.parted("payments"), "id:integer phone salary:integer", "1|"+secret+"|"+secret, "2|"+secret+"|null"))
	r.must(r.put(r.on(30, "gd"), r.parted("numbers"), "phone:date", "2026-11-30"))
	r.guard.Protected = map[task.Table]map[string]task.Protection{r.table("payments"): {"phone": {}, "salary": {}}}
	var said bytes.Buffer
	run := r.on(30, "gd")
	run.Log = slog.New(slog.NewTextHandler(&said, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.must(r.run(run, "quality", ofPartition+`- {strength: weak, unique: phone}
- {strength: weak, total: {column: salary, table: dw.payments, to: id}}
- {strength: weak, sql: "select * from dw.payments"}
- {strength: weak, sql: "select id, concat(phone, '') as x from dw.payments"}
- {strength: weak, sql: "select lower(phone) from dw.payments"}`))
	c := r.lastCheck()
	if row := c.Results[3].Samples.Rows[0]; *row[0] == "***" || *row[1] != "***" || c.Results[1].Outcome != quality.Warned {
		r.Errorf("the sample is %s and %s, and the total has %s", *row[0], *row[1], c.Results[1].Outcome)
	}
	for _, keys := range []string{"dw.keyed\nkey: phone", "dw.numbers\npartition: {day: date}"} {
		err := r.run(r.on(30, "gd"), "sql", "query: select phone from dw.payments\ninto: "+keys)
		r.refused(err, "flow.yaml")
		said.WriteString(err.Error())
	}
	if r.must(json.NewEncoder(&said).Encode([]any{c, run.Result})); strings.Contains(said.String(), secret[:9]) {
		r.Errorf("a sensitive value is in %s", &said)
	}
}
