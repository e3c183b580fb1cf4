package alert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

func TestAStormIsOneMessageAndWhatFollowsWaits(t *testing.T) {
	t.Parallel()
	hook, prompt := newReceiver(t), newReceiver(t)
	r := newRig(t, fmt.Sprintf("alerts:\n  webhook: {url: %s, every: 1h}\n  prompt: {kind: webhook, url: %s, every: 0s}", hook.url, prompt.url))
	pool := job.Finding{Kind: job.Violation, Subject: "pool", Key: "all", Reason: "violated", Evidence: []byte(`{"paid": "<101>"}`)}
	r.report(append([]job.Finding{pool}, breaks(0, 3000)...)...)
	m := receive(t, hook.got)
	if m.Summary != "[tieout] draw: 1 violation, 3,000 breaks" || m.Opened != 3001 || len(m.Listed) != 1000 || m.More != 2001 || len(m.Groups) != 2 ||
		m.Listed[0].ID != pool.ID("draw") || !strings.Contains(string(m.Listed[0].Evidence), "101") || m.Header.Get("Webhook-Id") != m.ID {
		t.Errorf("%.900s", m.body)
	}
	receive(t, prompt.got)
	r.awaitAccepted("webhook", 1)
	r.awaitAccepted("prompt", 1)
	r.restart()
	r.report(breaks(3000, 3002)...)
	if m := receive(t, prompt.got); m.Opened != 2 {
		t.Errorf("%.900s", m.body)
	}
	r.await("webhook", func(b *box) bool { return b.Sealed == 1 && b.Pending.Opened == 2 })
}

func TestRevisionsAreNoNewsEvenToANewLeader(t *testing.T) {
	t.Parallel()
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	t.Run("on a journal", func(t *testing.T) { testRevisions(t, "") })
	t.Run("on Kafka", func(t *testing.T) { testRevisions(t, "kafka: kafka://"+cluster.ListenAddrs()[0]+"\n") })
}

func testRevisions(t *testing.T, bus string) {
	t.Parallel()
	hook := newReceiver(t)
	r := newRig(t, bus+"sides: {bank: {}, shop: {}}\nalerts:\n  webhook: {every: 0s, cleared: yes, only: Breaks, subjects: BANK, url: "+hook.url+"}")
	r.report(breaks(0, 2)...)
	receive(t, hook.got)
	for round := range 2 {
		r.awaitAccepted("webhook", int64(round)+1)
		if r.stop(); round == 1 {
			must(t, os.RemoveAll(filepath.Join(r.Watch.State, "alerts")))
		}
		r.restart()
		r.report(append(breaks(round, 2),
			job.Finding{Kind: job.Break, Subject: "bank", Key: "never open", Ended: true},
			job.Finding{Kind: job.Break, Subject: "shop", Key: "a"}, job.Finding{Kind: job.Quarantined, Subject: "input/bank", Key: "a"},
			job.Finding{Kind: job.Break, Subject: "bank", Key: fmt.Sprint("id=", round), Ended: true})...)
		if m := receive(t, hook.got); m.Opened != 0 || m.Cleared != 1 || m.Listed[0].State != "cleared" || m.Groups[0].Reason != "no_counterpart" {
			t.Errorf("round %d: %s", round, m.body)
		}
	}
	r.report(breaks(0, 1)...)
	if m := receive(t, hook.got); m.Opened != 1 {
		t.Errorf("one that opens again: %s", m.body)
	}
}

func TestADeadChannelKeepsOneMessageAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	dead, live := newReceiver(t), newReceiver(t)
	dead.status.Store(503)
	r := newRig(t, fmt.Sprintf("alerts:\n  dead: {kind: webhook, url: %s, every: 0s}\n  live: {kind: webhook, url: %s, every: 0s}", dead.url, live.url))
	r.report(append(breaks(0, 1), job.Finding{Kind: job.Violation, Subject: "é\xff", Evidence: []byte(`{"a": "<b>"}`)})...)
	first := receive(t, dead.got)
	for i := range 3 {
		receive(t, live.got)
		r.report(breaks(1+i*700, 1+(i+1)*700)...)
	}
	r.await("dead", func(b *box) bool { return b.Sealed == 1 && b.Pending.Opened == 2100 && len(b.Pending.Listed) == 1000 })
	r.stop()
	for len(dead.got) > 0 {
		<-dead.got
	}
	dead.status.Store(204)
	r.restart()
	if again := receive(t, dead.got); string(again.body) != string(first.body) || again.Header.Get("Webhook-Id") != first.ID {
		t.Errorf("first %s\nthen %s", first.body, again.body)
	}
	next := receive(t, dead.got)
	for next.ID == first.ID {
		next = receive(t, dead.got)
	}
	if next.Opened != 2100 || next.More != 1100 {
		t.Errorf("%.500s", next.body)
	}
}

func TestAStallIsToldOnceAndSoIsItsEnd(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	r := newRig(t, "alerts:\n  webhook: {stalled: 300ms, only: stalled, url: "+hook.url+"}")
	expect := func(state string, words ...string) {
		t.Helper()
		m := receive(t, hook.got)
		for _, word := range words {
			if len(m.Notices) == 0 || m.Notices[0].State != state || !strings.Contains(m.Notices[0].Detail, word) {
				t.Fatalf("no %q in %s", word, m.body)
			}
		}
	}
	expect("open", "no safe point", "no progress")
	at := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC).UnixMicro()
	r.progress(board.Progress{Through: at, Tables: map[string]state.Point{"bank": {Safe: at + 9}, "trades": {Safe: at, HeldBy: "pay-007", Why: "it cannot be reached"}}})
	expect("cleared", "2026-01-05 10:00:00")
	expect("open", "The table trades holds it back, for its source pay-007: it cannot be reached.")
	r.awaitAccepted("webhook", 3)
	r.restart()
	r.progress(board.Progress{Through: at + 60e6})
	expect("cleared", "10:01:00")
}

func TestLastingTroubleIsToldToTheOtherChannels(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	r := newRig(t, "alerts:\n  webhook: {stalled: 100ms, only: trouble, url: "+hook.url+"}\n  slack: {url_env: TIEOUT_TEST_UNSET}")
	if m := receive(t, hook.got); m.Notices[0].Subject != "alerts/slack" || !strings.Contains(m.Notices[0].Detail, "is not set") {
		t.Errorf("%s", m.body)
	}
	for _, cause := range []error{errors.New("refused"), nil} {
		r.NoteTrouble(t.Context(), "warehouse/dwh", cause)
		if m := receive(t, hook.got); len(m.Notices) != 1 || m.Notices[0].Subject != "warehouse/dwh" || (m.Notices[0].State == "cleared") != (cause == nil) {
			t.Errorf("%s", m.body)
		}
	}
}

func TestAFindingThatChangesIsToldButSeldom(t *testing.T) {
	t.Parallel()
	hook := newReceiver(t)
	r := newRig(t, "alerts:\n  webhook: {every: 0s, url: "+hook.url+"}")
	over := func(by string) job.Finding {
		return job.Finding{Kind: job.Violation, Subject: "pool", Key: "all", Reason: "check_false", Evidence: []byte(`{"over":` + by + `}`)}
	}
	r.report(over("0.01"))
	receive(t, hook.got)
	r.report(over("0.01"), over("1000000"))
	if m := receive(t, hook.got); m.Summary != "[tieout] draw: 1 changed" || m.Opened != 0 || m.Listed[0].State != "changed" || !strings.Contains(string(m.body), "1000000") {
		t.Errorf("%s", m.body)
	}
	r.awaitAccepted("webhook", 2)
	r.report(over("2000000"), over("3000000"))
	r.await("webhook", func(b *box) bool { return b.Sealed > 2 || len(b.Pending.Listed) > 0 })
	r.report(breaks(0, 1)...)
	if m := receive(t, hook.got); m.Summary != "[tieout] draw: 1 break, 1 changed" || len(m.Listed) != 2 || !strings.Contains(string(m.body), "3000000") {
		t.Errorf("%s", m.body)
	}
}
