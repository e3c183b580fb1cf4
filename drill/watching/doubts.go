//go:build integration

package watching

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/internal/watch/gate"
)

// garble sends two messages that cannot be read. One is the payment of an order, and is corrected and replayed. The other is discarded.
func (t *trial) garble(ctx context.Context) (string, error) {
	payment, noise := &plant{what: "an unreadable payment"}, &plant{what: "a message that is no JSON"}
	err := t.till.do(ctx, func() {
		payment.story = t.till.begin()
		payment.causes("shop", "no_counterpart")
		t.till.order(payment.story, payment.amount, "paid")
	})
	if err != nil {
		return "", err
	}
	ref := fmt.Sprint("R", payment.id)
	for p, message := range map[*plant]string{payment: entry(payment.story, ref, "twelve"), noise: "\xff{\"entry\": "} {
		sent, err := t.producer.ProduceSync(ctx, record(payment.id, message)).First()
		if err != nil {
			return "", err
		}
		p.findings = append(p.findings, finding{name{bankFeed, fmt.Sprintf("%s/%d/%d", bankTopic, sent.Partition, sent.Offset)}, "unreadable"})
	}
	t.ledger.expect(payment, noise)
	t.ledger.written(payment, noise)
	if _, err := t.desk.gate(ctx, "now", fleet.Patience, gate.Broken); err != nil {
		return "", err
	}
	corrected := filepath.Join(t.Work, "corrected.json")
	if err := os.WriteFile(corrected, []byte(entry(payment.story, ref, payment.amount.String())), 0o644); err != nil {
		return "", err
	}
	if err := t.release(ctx, payment, "replay", "--with", corrected); err != nil {
		return "", err
	}
	answer, err := t.desk.gate(ctx, "now", fleet.Patience, gate.Unknown)
	if err != nil {
		return "", err
	}
	if answer.Quarantined != 1 || len(answer.Reasons) != 1 || answer.Reasons[0].Cause != gate.CauseQuarantine {
		return "", fmt.Errorf("the gate should doubt one entry in quarantine, and nothing else: %+v", answer)
	}
	if err := t.release(ctx, noise, "discard", "--note", "noise"); err != nil {
		return "", err
	}
	_, err = t.desk.gate(ctx, "now", fleet.Patience, gate.Clean)
	return "2 in quarantine with their positions; the gate was clean only once one was replayed and the other discarded", err
}

// release finds a plant's message in quarantine by its position, and gives an order for it.
func (t *trial) release(ctx context.Context, p *plant, order string, flags ...string) error {
	books, err := t.desk.books(ctx)
	if err := errors.Join(err, t.ledger.differs(books)); err != nil {
		return err
	}
	position := p.findings[len(p.findings)-1].name
	held := books[slices.IndexFunc(books, func(b booked) bool { return b.name() == position })]
	t.ledger.mending(true, p)
	return t.desk.Run(ctx, append([]string{"quarantine", order, "FILE", held.ID, "--wait", fleet.Patience.String()}, flags...)...)
}

// stall stops the process that sends one shard's log. The shard goes on taking orders, their payments arrive, and faults are planted.
func (t *trial) stall(ctx context.Context) (string, error) {
	const source, length = "shop-1", 5 * window
	var sender int
	if err := t.scratch.QueryRowContext(ctx, "SELECT active_pid FROM pg_replication_slots").Scan(&sender); err != nil {
		return "", err
	}
	notices, start := t.receiver.noticed(), time.Now()
	if err := syscall.Kill(sender, syscall.SIGSTOP); err != nil {
		return "", err
	}
	err := t.awaitNotice(ctx, notices, notice{Kind: "stalled", State: "open", Detail: source})
	alerted := since(start)
	for _, through := range []string{"now", time.Now().UTC().Format(time.RFC3339Nano)} {
		if err == nil {
			err = t.doubted(ctx, through, source)
		}
	}
	if err == nil {
		err = errors.Join(t.till.plantEach(ctx), t.desk.Kill(0), fleet.Pause(ctx, length-time.Since(start)))
	}
	notices, lasted := t.receiver.noticed(), since(start)
	if err := errors.Join(err, syscall.Kill(sender, syscall.SIGCONT)); err != nil {
		return "", err
	}
	if err := t.awaitNotice(ctx, notices, notice{Kind: "stalled", State: "cleared"}); err != nil {
		return "", err
	}
	_, err = t.account(ctx, gate.Broken)
	return fmt.Sprintf("%v against a window of %v; the gate was unknown and named it, as an alert did after %v", lasted, window, alerted), err
}

func (t *trial) doubted(ctx context.Context, through, source string) error {
	answer, err := t.desk.gate(ctx, through, window, gate.Unknown)
	if err == nil && !slices.ContainsFunc(answer.Reasons, func(r gate.Reason) bool { return strings.Contains(r.Detail, source) }) {
		return fmt.Errorf("the gate through %s does not name %s: %+v", through, source, answer.Reasons)
	}
	return err
}

// payer asks the gate over HTTP throughout, as a payout job would, of each machine in turn.
type payer struct{ verdicts map[gate.Verdict]int }

func (p *payer) run(ctx context.Context, urls []string, l *ledger) error {
	const wait = 3 * window
	for turn := 0; fleet.Pause(ctx, 500*time.Millisecond) == nil; turn++ {
		var answer gate.Answer
		asked := time.Now()
		if get(ctx, urls[turn%len(urls)]+"/gate?through=now&wait="+wait.String(), 2*wait, &answer) != nil {
			continue
		}
		p.verdicts[answer.Verdict]++
		open := l.open(func(p *plant) bool { return !p.written.IsZero() && p.written.Before(asked) })
		if answer.Verdict == gate.Clean && len(open) > 0 {
			return fmt.Errorf("the gate was clean through %v, in spite of %s at %v", answer.Through, open[0].what, open[0].written)
		}
	}
	return nil
}
