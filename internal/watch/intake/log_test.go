package intake_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/watch/intake/intaketest"
	"github.com/tieout/tieout/internal/watch/job"
)

func logOf(t *testing.T, settings string) *intaketest.Rig {
	t.Parallel()
	return intaketest.New(t, "inputs:\n  pay: {fields: {ref: text, amount: decimal(2)}, lateness: 20ms, "+settings+"}")
}

func TestALogThatIsNotThereYetAndThenHalfWritten(t *testing.T) {
	r := logOf(t, "log: logs/pay.log").Start()
	if r.ExpectWhy("there is no file"); r.Stored() != 0 {
		t.Error("a safe point with no file")
	}
	r.Must(os.Mkdir(filepath.Join(r.Dir, "logs"), 0o700))
	r.Append("logs/pay.log", "\ufeff{\"ref\":\"A\"}\r\n\n{\"ref\":\"B\",\"amount\":12")
	r.Expect("insert A - pay.log/1/1")
	r.ExpectWhy("half written")
	r.Start()
	r.Append("logs/pay.log", ".50}")
	r.Expect("insert A - pay.log/1/1", "insert B 12.50 pay.log/1/3")
	r.Append("logs/pay.log", "\n"+strings.Repeat("x", 3<<20)+"\nnonsense\n{\"ref\":\"C\"}\n")
	r.Settle()
	r.Expect("insert A - pay.log/1/1", "insert B 12.50 pay.log/1/3", "insert C - pay.log/1/6")
	r.ExpectOpen("pay.log/1/4", "pay.log/1/5")
}

func TestEachDelimitedFileHasItsOwnHeader(t *testing.T) {
	r := logOf(t, "log: '*.csv', key: ref, encoding: gbk")
	r.Append("a.csv", "Ref,Note,Amount\nA,\"x, y\",1.5\n\xcd\xcb,,2\nC,\"open,3\nD,1\n")
	r.Start().Settle()
	r.Append("b.csv", "amount;ref\n")
	r.Settle()
	r.Append("b.csv", "4;E\nfive;F\n")
	r.Settle()
	r.ExpectOpen("a.csv/1/4", "a.csv/1/5", "b.csv/2/3")
	raw := bytes.Replace(r.Open["b.csv/2/3"].Raw, []byte("five"), []byte("5"), 1)
	r.Must(r.Give(t.Context(), job.Order{Job: "input/pay", Act: job.Replay, Key: "b.csv/2/3", Raw: raw}))
	r.Expect("insert A 1.50", "insert 退 2.00", "insert E 4.00", "insert F 5.00")
}

func TestLinesThatPatternsRead(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, `
inputs:
  pay:
    log: pay.log
    since: now
    pattern: ['^(?<at>\S+) PAID (?P<ref>\w+)', '^(?<heartbeat>\S+) TICK']
    ignore: DEBUG
    fields: {ref: text, at: timestamp}
    time: at
    key: ref
    heartbeat: true
`)
	r.Append("pay.log", "2026-01-04T10:00:00Z PAID old\n2026-01-05T09:00:00Z TICK\n")
	r.Start()
	r.AwaitNote(`"begun":true`)
	r.Stop()
	r.Append("pay.log", "2026-01-05T10:00:00Z PAID A now\nDEBUG x\npanic\n2026-01-05T10:00:01Z TICK\n")
	r.Start().Until("the heartbeat", func() bool { return r.Safe > 0 })
	r.Expect("insert A 2026-01-05T10:00:00Z")
	if r.ExpectOpen("pay.log/1/5"); r.Safe != at("10:00:01") {
		t.Error(r.Safe)
	}
}

func TestRotationWhileTheWatchIsDown(t *testing.T) {
	r := logOf(t, "log: pay.log, key: ref")
	path := filepath.Join(r.Dir, "pay.log")
	line := func(n int) string { return fmt.Sprintf("{\"ref\":\"%d\"}\n", n) }
	r.Append("pay.log.9", line(0))
	r.Append("pay.log", line(1))
	r.Start().Settle()
	r.Stop()
	r.Must(os.Remove(path + ".9"))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, line(1), line(2))
	r.Must(packer.Close())
	r.Append("pay.log-20260105.gz", packed.String())
	r.Append("pay.log-20260106", line(3))
	r.Must(os.WriteFile(path, []byte(line(4)), 0o600))
	r.Start().Settle()
	r.Stop()
	r.Append("pay.log", line(5))
	r.Must(os.Rename(path, filepath.Join(r.Dir, "any name")))
	r.Append("pay.log", line(6))
	r.Start().Settle()
	r.Expect("insert 1 -", "insert 2 -", "insert 3 -", "insert 4 -", "insert 5 -", "insert 6 -")
	r.ExpectOpen()

	r.Stop()
	r.Must(os.WriteFile(path, []byte(line(8)), 0o600))
	r.Start().Settle()
	if r.ExpectOpen("pay.log/4/2-"); r.Last.Reason != "lost" || len(r.Changes) != 7 {
		t.Errorf("%+v after\n%s", r.Last, r.Rows())
	}
}

func TestADoubtfulNumberIsNotGuessedInAFileWithSemicolons(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, "inputs:\n  pay: {log: '*.csv', key: ref, fields: {ref: text, amount: decimal(3)}, lateness: 20ms}")
	r.Append("a.csv", "ref,amount\nA,1.234\n")
	r.Append("b.csv", "ref;amount\nB;1.234\n")
	r.Start().Settle()
	r.Expect("insert A 1.234")
	r.ExpectOpen("b.csv/2/2")
	r.Must(r.Give(t.Context(), job.Order{Job: "input/pay", Act: job.Replay, Key: "b.csv/2/2"}))
	r.Until("the answer to a replay of nothing", func() bool { return strings.Contains(r.Last.Detail, "nothing to replay") })
}

func TestADelimitedLogKeepsItsHeaderWhenItIsTruncated(t *testing.T) {
	r := logOf(t, "log: pay.csv, key: ref")
	rotate := func(to, text string) {
		r.Stop()
		r.Must(os.Rename(filepath.Join(r.Dir, "pay.csv"), filepath.Join(r.Dir, to)))
		r.Append("pay.csv", text)
		r.Start().Settle()
	}
	r.Append("pay.csv", "amount;ref\n1;A\n")
	r.Start().Settle()
	rotate("pay.csv.1", "2;B\n")
	r.Expect("insert A 1.00", "insert B 2.00")
	rotate("pay.csv.2", "3;C\nref,amount\nD,4\n")
	r.Expect("insert A 1.00", "insert B 2.00", "insert C 3.00", "insert D 4.00")
	r.ExpectOpen()
	rotate("pay.csv.3", "amount,order\n5,6\n") // the former header would read this the wrong way round
	if r.ExpectOpen("pay.csv/4/1", "pay.csv/4/2"); len(r.Changes) != 4 || !strings.Contains(r.Last.Detail, `no column "ref"`) {
		t.Errorf("%+v after\n%s", r.Last, r.Rows())
	}
}

func TestWhatStandsAroundAHeader(t *testing.T) {
	for name, text := range map[string]string{
		"a title":         "Payments,\n\nExported 2026-11-30\nref,amount\nA,1\nB,2\n",
		"Excel's line":    "\ufeffsep=;\r\nRef;Amount\r\nA;1\r\nB;2\r\n",
		"empty rows":      "ref,amount\n,\nA,1\n , \nB,2\n",
		"a second header": "ref,amount\nA,1\nref,amount\nB,2\n",
	} {
		t.Run(name, func(t *testing.T) {
			r := logOf(t, "log: pay.csv, key: ref")
			r.Append("pay.csv", text)
			r.Start().Settle()
			r.Expect("insert A 1.00", "insert B 2.00")
			r.ExpectOpen()
		})
	}
}

func TestAFirstLineThatIsNoHeaderIsNotLost(t *testing.T) {
	for text, want := range map[string]string{
		"A,1\n":                     "list the headings under columns:",
		"A,1\nref,amount\n":         "list the headings under columns:",
		"ref,total\n":               `no column "amount"`,
		"\xff\xfer\x00e\x00f\x00\n": "may be UTF-16",
	} {
		t.Run(want, func(t *testing.T) {
			r := logOf(t, "log: pay.csv, key: ref")
			r.Append("pay.csv", text)
			r.Start().Settle()
			if r.ExpectOpen("pay.csv/1/1"); !strings.Contains(r.Last.Detail, want) || !strings.HasPrefix(text, string(r.Last.Raw)+"\n") {
				t.Errorf("%+v", r.Last)
			}
		})
	}
}

func TestWhyALogGivesNothing(t *testing.T) {
	r := logOf(t, "log: pay")
	r.Must(os.Mkdir(filepath.Join(r.Dir, "pay"), 0o700))
	r.Append("pay/today.log", "")
	r.Start().ExpectWhy("is a folder")
	r.Must(os.RemoveAll(filepath.Join(r.Dir, "pay")))
	r.Append("pay", "{\"ref\":\"A\"}\r{\"ref\":\"B\"}\r")
	r.ExpectWhy("carriage return alone")
}
