// Package notice tells people of a flow, through the channels that its file names.
package notice

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Channels are a flow's, by name.
type Channels map[string]*Channel

// Channel is a webhook or some mailboxes.
type Channel struct{}

// Read reads the value of channels:, which may be nil.
func Read(r spec.Reader, n *plan.Node) Channels { return nil }

// Message is one notice.
type Message struct {
	// ID is the same however often it is sent.
	ID string
	// Event is a word such as task_failed or deadline_missed.
	Event       string
	Title, Text string
	// Facts are such as the flow, the task and the date.
	Facts map[string]string
}

// Send makes one try.
func (c *Channel) Send(ctx context.Context, r *connect.Resolver, m Message) error {
	return errors.ErrUnsupported
}
