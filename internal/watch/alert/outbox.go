package alert

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
)

// A message waits for the rest of its storm: until no finding has come for lull, and no longer than gathering.
const (
	lull      = 150 * time.Millisecond
	gathering = 750 * time.Millisecond
)

// changesEvery is the least time between messages that have only changed findings, since a violation may grow without end.
const changesEvery = 15 * time.Minute

// boxes are by channel.
const boxes state.Note[box] = "alerts/box/"

// box is what a channel has yet to tell.
type box struct {
	Sealed   int64     `json:"sealed"` // how many messages have been
	SealedAt time.Time `json:"sealed_at,omitzero"`
	// Sending does not change until it is accepted.
	Sending *message `json:"sending,omitempty"`
	Pending message  `json:"pending"`
	// Stall is the safe point of a stall that has been told. Troubled are the duties whose trouble has been.
	Stall    *int64   `json:"stall,omitempty"`
	Troubled []string `json:"troubled,omitempty"`
	Held     *held    `json:"held,omitempty"`
	// ChangedAt is when a message last told of a changed finding.
	ChangedAt time.Time `json:"changed_at,omitzero"`
}

// held is a stall behind a rising safe point, which has been told: that of the checks or of the books.
type held struct {
	What string `json:"what"`
	At   int64  `json:"at"`
}

// outbox is one channel's, and belongs to the duty's own goroutine.
type outbox struct {
	*channel
	*box
	changed     bool
	first, last time.Time // when pending findings came
	quietUntil  time.Time
	handed      bool // Sending has been given to the courier
	toSend      chan *message
}

func messageID(epoch, channel string, number int64) string {
	return "msg_" + digest.Of(fmt.Append(nil, epoch, "/", channel, "/", number))[:32]
}

// isDue lets a notice pass every:, since there is one for each stall or trouble.
func (o *outbox) isDue(now time.Time) bool {
	gathered := now.Sub(o.last) >= lull || now.Sub(o.first) >= gathering
	hasNews := o.Pending.hasNews() || o.Pending.Changed > 0 && now.Sub(o.ChangedAt).Abs() >= changesEvery
	return o.Sending == nil && (len(o.Pending.Notices) > 0 || hasNews && gathered && !now.Before(o.quietUntil))
}

func (o *outbox) sealPending(epoch, watch string, now time.Time) {
	m := o.Pending
	o.Sealed++
	if m.seal(messageID(epoch, o.Name, o.Sealed), watch, o.Name, now); m.hasFindings() {
		o.SealedAt, o.quietUntil = now, now.Add(o.every)
	}
	if m.Changed > 0 {
		o.ChangedAt = now
	}
	o.Sending, o.Pending, o.changed, o.handed = &m, message{}, true, false
}

func troubleOf(channel string) string { return name + "/" + channel }

// carry sends each message until it is accepted, and then says so.
func carry(ctx context.Context, b *board.Board, o *outbox, isIdle bool, accepted chan<- *outbox) {
	// A missing secret shows now, and not with the first alert.
	send, err := o.Open(b.Resolver)
	if err != nil || isIdle {
		b.NoteTrouble(ctx, troubleOf(o.Name), err)
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 250 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: time.Minute}
	var m *message
	for {
		if m == nil {
			select {
			case m = <-o.toSend:
				pauses.Reset()
			case <-ctx.Done():
				return
			}
		}
		if send == nil {
			send, err = o.Open(b.Resolver)
		}
		var wait time.Duration
		if send != nil {
			wait, err = send(ctx, m.letter())
		}
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			b.Log.Info("alerted", "alert", o.Name, "id", m.ID, "summary", m.Summary)
			accepted <- o
			m = nil
		} else {
			// The connection is read again, so that it can be mended without a restart.
			send, wait = nil, max(wait, pauses.NextBackOff())
		}
		b.NoteTrouble(ctx, troubleOf(o.Name), err)
		select {
		case <-time.After(max(wait, o.Gap())):
		case <-ctx.Done():
			return
		}
	}
}
