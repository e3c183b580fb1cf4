package intake_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/intake"
	"github.com/tieout/tieout/internal/watch/intake/intaketest"
	"github.com/tieout/tieout/internal/watch/spec"
)

func TestMistakesInTheFile(t *testing.T) {
	const fields = ", fields: {ref: text, at: timestamp}"
	for settings, want := range map[string]string{
		"http: true" + fields:                                         "or add heartbeat:",
		"lateness: 1s" + fields:                                       "topic: NAME, http: true or log: PATH",
		"http: true, log: a, lateness: 1s" + fields:                   "has both http: and log:",
		"http: true, lateness: 1s":                                    `lacks the key "fields"`,
		"http: true, lateness: 30" + fields:                           "with its unit",
		"http: 8080, lateness: 1s" + fields:                           "posted to /events/in",
		"http: true, lateness: 1s, heartbeat: true" + fields:          "both lateness and a heartbeat",
		"http: true, heartbeat: true" + fields:                        "add time:",
		"http: true, time: at, heartbeat: at" + fields:                "each would be taken for a heartbeat",
		"http: true, time: at, heartbeat: {sender: host}" + fields:    `lacks the key "senders"`,
		"http: true, lateness: 1s, time: ref" + fields:                "tells no moment",
		"http: true, lateness: 1s, key: reff" + fields:                `did you mean "ref"`,
		"http: true, lateness: 1s, deleted: gone" + fields:            "has no key",
		"http: true, lateness: 1s, format: csv" + fields:              "under columns:",
		"http: true, lateness: 1s, columns: [ref, when]" + fields:     `nothing here is called "at"`,
		"http: true, lateness: 1s, format: xlsx" + fields:             "cannot be read as xlsx",
		"topic: t, lateness: 1s" + fields:                             "say where the topic is",
		"topic: a b, url: kafka://k, lateness: 1s" + fields:           "cannot be the name of a topic",
		"topic: t, url: 'kafka://u:p@k', lateness: 1s" + fields:       "holds a password",
		"http: true, time: at, heartbeat: 5s" + fields:                "which messages are heartbeats",
		"http: true, time: at, heartbeat: false" + fields:             "which messages are heartbeats",
		"http: true, time: committed, lateness: 1s" + fields:          "leave it out",
		"log: 'pay-{date}.log', lateness: 1s" + fields:                "write * for",
		"log: pay.XLSX, lateness: 1s" + fields:                        "no lines to follow",
		"log: ~/pay.log, lateness: 1s" + fields:                       "nor a glob",
		"log: 'a[', lateness: 1s" + fields:                            "nor a glob",
		"log: a, lateness: 1s, pattern: '(?<ref>'" + fields:           "no regular expression",
		"log: a, lateness: 1s, pattern: '(?<ref>.*)'" + fields:        "add a group of that name",
		"log: a, lateness: 1s, encoding: utf-16le" + fields:           "cannot be followed",
		"log: a, lateness: 1s, key: ref, fields: {ref: {type: blob}}": "unknown type",
	} {
		w, err := spec.Parse("w.yaml", []byte("inputs:\n  in: {"+settings+"}"), plan.Args{})
		if err != nil {
			t.Fatal(err)
		}
		if intake.Read(w); !strings.Contains(fmt.Sprint(w.Err()), want) || !strings.HasPrefix(w.Err().Error(), "w.yaml:2:") {
			t.Errorf("%s: got %v, want %q", settings, w.Err(), want)
		}
	}
}

func TestASidesInputHasItsHeadingsAndItsWaysOfWriting(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, `
timezone: Europe/Berlin
sides:
  Bank:
    from: bank.csv
    separator: ";"
    decimal: ","
    date_order: dmy
    time: at
    show: [Memo]
    fields:
      ref: {column: Payment Ref, type: text}
      amount: {type: decimal(2), units: minor}
      fee: decimal(2)
      at: timestamp
    live:
      http: true
      lateness: 1h
      key: ref
      fields:
        at: {column: meta.when, type: timestamp}
`).Start()
	post(t, r.Listen(), `{"payment_ref":"A","amount":1250,"fee":"1,5","meta":{"when":"05.01.2026 11:00"},"memo":"rent"}`)
	r.Expect("insert A 1250 1.50 2026-01-05T10:00:00Z rent")
	var columns []string
	for _, c := range r.Schema().Columns {
		columns = append(columns, c.Name+" "+string(c.Kind))
	}
	if got := strings.Join(columns, ", "); got != "Payment Ref text, amount integer, fee decimal, at instant, Memo text" || r.Changes[0].Time != at("10:00:00") {
		t.Errorf("%s, timed %d", got, r.Changes[0].Time)
	}
}

func TestAnInputOfItsOwnWorksOutItsAmounts(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, `
inputs:
  bank:
    http:
    lateness: 1h
    columns: [Ref, Cents, DC, Day, Op]
    separator: "|@|"
    key: [ref]
    deleted: {Op: [D, void]}
    fields:
      ref: text
      amount: {column: Cents, type: decimal(2), units: minor, sign: DC}
      day: {type: date, format: "%d%m%Y"}
`).Start()
	post(t, r.Listen(), "\"A|@|1\"|@|1250|@|DR|@|05012026|@|I\nB|@|1|@|?|@||@|\nC|@|1\nA|@||@||@||@|Void\n")
	r.Expect("insert A|@|1 -12.50 2026-01-05", "delete A - -")
	r.ExpectOpen("post/0/2", "post/0/3")
}
