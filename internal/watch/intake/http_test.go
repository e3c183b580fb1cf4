package intake_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/watch/intake"
	"github.com/tieout/tieout/internal/watch/intake/intaketest"
	"github.com/tieout/tieout/internal/watch/job"
)

const payments = `
inputs:
  pay:
    http: true
    fields: {ref: text, amount: decimal(2), at: timestamp}
    time: at
`

func send(t *testing.T, url, body string, header ...string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close() //nolint:errcheck // it is only read
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}

func post(t *testing.T, url, body string, header ...string) {
	t.Helper()
	if status, answer := send(t, url, body, header...); status != http.StatusAccepted {
		t.Errorf("%d %s", status, answer)
	}
}

func at(clock string) int64 {
	moment, _ := time.Parse(time.DateTime, "2026-01-05 "+clock)
	return moment.UnixMicro()
}

func TestPostsOfEveryShape(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    key: ref\n    deleted: gone\n    lateness: 20ms\n    timezone: Asia/Shanghai").Start()
	url := r.Listen()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(`{"ref":"F"}`))
	r.Must(packer.Close())
	post(t, url, "\ufeff{\n  \"Ref\": \"A\",\n  \"amount\": 12345678901234567890.10,\n  \"at\": \"2026-01-05 18:00:00.250\"\n}\n")
	post(t, url, `[{"ref":"B","amount":"1,234.50","at":"2026-01-05T10:00:00+01:00"}, 7, {"ref":7,"amount":1e2}]`)
	post(t, url, "{\"ref\":\"D\",\"amount\":0.125}\r\n\r\n{\"ref\":\"A\",\"gone\":true,\"amount\":\"junk\"}\n{\"ref\":\n{\"amount\":1}\n{\"ref\":\"E\",\"gone\":\"perhaps\"}\n{\"other\":1}")
	post(t, url, packed.String(), "Content-Encoding", "gzip")
	post(t, url, "[\n{\"ref\":\"G\"},\n")
	post(t, url, `[]`)
	r.Settle()
	r.Expect("insert A 12345678901234567890.10 2026-01-05T10:00:00.25Z", "insert B 1234.50 2026-01-05T09:00:00Z", "insert 7 100.00 -", "delete A - -", "insert F - -")
	r.ExpectOpen("post/1/2", "post/2/1", "post/2/3", "post/2/4", "post/2/5", "post/2/6", "post/4/1")
	if f := r.Open["post/2/1"]; f.Subject != "input/pay" || f.Reason != "unreadable" || string(f.Raw) != `{"ref":"D","amount":0.125}` || !strings.Contains(f.Detail, `amount "0.125"`) {
		t.Errorf("%+v", f)
	}
	if got := r.Changes[1].Committed; got != at("09:00:00") {
		t.Errorf("committed at %d", got)
	}
}

func TestPostsThatAreRefused(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    lateness: 1s")
	url := r.Listen()
	var bomb bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, _ = packer.Write(make([]byte, 17<<20))
	r.Must(packer.Close())
	for _, c := range []struct {
		url, body string
		header    []string
		status    int
	}{
		{url + "x", "{}", nil, 404}, {url, " \n", nil, 400}, {url, strings.Repeat("1\n", 100_001), nil, 413},
		{url, bomb.String(), []string{"Content-Encoding", "gzip"}, 413}, {url, "{}", []string{"Content-Encoding", "gzip"}, 400},
		{url, bomb.String(), nil, 415}, {url, "\xff\xfe{\x00}\x00", nil, 415},
		{url, "{}", []string{"Content-Encoding", "br"}, 415}, {url, "{}", []string{"Idempotency-Key", strings.Repeat("k", 201)}, 400},
	} {
		if status, answer := send(t, c.url, c.body, c.header...); status != c.status {
			t.Errorf("%.20q %v: %d %s", c.body, c.header, status, answer)
		}
	}
	r.Close()
	if status, _ := send(t, url, `{"ref":"A"}`); status != http.StatusServiceUnavailable {
		t.Errorf("with no bus, the answer is %d", status)
	}
}

func TestEachPostIsTakenOnceAcrossRestartsAndProcesses(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    lateness: 20ms")
	const senders, each = 4, 25
	var sending sync.WaitGroup
	for s := range senders {
		url := r.Listen()
		sending.Go(func() {
			for i := range each {
				post(t, url, fmt.Sprintf(`{"ref":"%d-%d"}`, s, i))
			}
		})
	}
	for i := range 8 {
		r.Start()
		r.Until("more changes", func() bool { return len(r.Changes) > 10*i })
	}
	sending.Wait()
	r.Settle()
	refs, keys := map[string]bool{}, map[string]bool{}
	for _, c := range r.Changes {
		refs[string(c.After.Cells(nil)[0])], keys[string(c.Key)] = true, true
	}
	if n := senders * each; len(r.Changes) != n || len(refs) != n || len(keys) != n {
		t.Errorf("%d changes of %d events with %d keys", len(r.Changes), len(refs), len(keys))
	}
}

func TestAnIdempotencyKeyGivesARepeatTheSameIdentity(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    lateness: 20ms").Start()
	url := r.Listen()
	post(t, url, `[{"ref":"A"},{"ref":"A"}]`, "Idempotency-Key", "b7")
	post(t, url, `[{"ref":"A"},{"ref":"A"}]`, "Idempotency-Key", `"b7"`)
	post(t, url, `{"ref":"A"}`)
	r.Expect("insert A - - key/b7/1", "insert A - - key/b7/2", "insert A - - key/b7/1", "insert A - - key/b7/2", "insert A - - post/2/1")
}

func TestSendersAreGivenTheirLatenessAfterAStart(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    lateness: 1h").Start()
	post(t, r.Listen(), `{"ref":"A","at":"2026-01-05 10:00"}`)
	r.Expect("insert A - 2026-01-05T10:00:00Z post/0/1")
	if r.ExpectWhy("lateness of 1h"); r.Stored() != 0 || r.Changes[0].Time != at("10:00:00") {
		t.Errorf("safe %d, timed %d", r.Stored(), r.Changes[0].Time)
	}
}

func TestTheSafePointIsTheLeastOfTheSendersHeartbeats(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    key: ref\n    heartbeat: {when: {type: tick}, sender: host, senders: [a, b]}").Start()
	url := r.Listen()
	beat := func(host, clock string) {
		post(t, url, `{"type":"TICK","host":"`+host+`","at":"2026-01-05 `+clock+`"}`)
	}
	beat("a", "10:00:09")
	r.ExpectWhy(`no heartbeat has come from the sender "b"`)
	post(t, url, `[{"ref":"A","at":"2026-01-05 10:00:30"},{"ref":"B","at":"2026-01-05 10:00:02"},{"ref":"A","at":"2026-01-05 10:00:01"},{"ref":"Z","at":"2999-01-01"}]`)
	post(t, url, `{"type":"tick","host":"b","at":"2999-01-01"}`)
	beat("c", "10:00:09")
	beat("b", "10:00:05")
	r.Until("a safe point", func() bool { return r.Safe > 0 })
	r.ExpectOpen("post/1/4", "post/2/1", "post/3/1")
	if r.Safe != at("10:00:05") || r.Open["post/1/4"].Reason != "future" {
		t.Errorf("safe %d, %+v", r.Safe, r.Open)
	}
	r.Start()
	post(t, url, `{"ref":"A","at":"2026-01-05 10:00:06"}`)
	beat("b", "10:00:40")
	beat("a", "10:00:31")
	r.Until("the next", func() bool { return r.Safe == at("10:00:31") })
	post(t, url, `{"ref":"late","at":"2026-01-05 09:00"}`)
	r.Until("five changes", func() bool { return len(r.Changes) == 5 })
	for i, want := range []int64{at("10:00:30"), at("10:00:02"), at("10:00:30"), at("10:00:30"), at("10:00:31") + 1} {
		if got := r.Changes[i].Time; got != want {
			t.Errorf("change %d is timed %d, not %d", i, got, want)
		}
	}
}

func TestAMarkerWaitsForHeartbeatsThatWereSentAfterIt(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    heartbeat: true").Start()
	url := r.Listen()
	post(t, url, `[{"heartbeat":"2026-01-05 10:00"},{"ref":"A","at":"2026-01-05 10:30"}]`)
	answered := make(chan int64, 1)
	go func() {
		now, err := intake.Now(t.Context(), r.Board)
		if answered <- now; err != nil {
			t.Error(err)
		}
	}()
	for beats := int64(1); ; beats++ {
		post(t, url, fmt.Sprintf(`{"heartbeat":"2026-01-05 10:00:00.%06d"}`, beats))
		r.Until("the heartbeat", func() bool { return r.Safe == at("10:00:00")+beats })
		if len(answered) > 0 {
			if now := <-answered; now != at("10:30:00") || beats < 2 {
				t.Errorf("the answer is %d after %d heartbeats", now, beats)
			}
			return
		}
	}
}

func TestReplayAndDiscard(t *testing.T) {
	t.Parallel()
	r := intaketest.New(t, payments+"    lateness: 20ms").Start()
	r.Settle()
	before := r.Safe
	post(t, r.Listen(), "{\"ref\":\"A\",\"amount\":\"x\"}\nnonsense")
	r.ExpectOpen("post/0/1", "post/0/2")
	if spoils := r.Open["post/0/1"].Time; spoils < before || spoils > r.Safe {
		t.Errorf("it spoils from %d, with safe points at %d and %d", spoils, before, r.Safe)
	}
	order := func(act job.Act, key, raw string) job.Order {
		return job.Order{Job: "input/pay", Act: act, Subject: "input/pay", Key: key, Raw: []byte(raw)}
	}
	r.Must(r.Give(t.Context(), order(job.Replay, "post/0/1", `{"ref":"A","amount":"y"}`), order(job.Discard, "post/0/2", "")))
	r.Until("both reports", func() bool { return r.Reports == 4 })
	if r.ExpectOpen("post/0/1"); !strings.Contains(r.Open["post/0/1"].Detail, `"y"`) {
		t.Errorf("%+v", r.Open)
	}

	r.Must(r.Give(t.Context(), order(job.Replay, "post/0/1", `{"ref":"A","amount":5}`)))
	r.Start().Settle()
	r.ExpectOpen()
	if r.Expect("insert A 5.00 - post/0/1"); r.Last.Time != r.Changes[0].Time {
		t.Errorf("the finding ends at %d, and its change is timed %d", r.Last.Time, r.Changes[0].Time)
	}
}
