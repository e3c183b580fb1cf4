package breaks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// Approve carries out requests that someone else made. In this selection, as in that of [Reject] and [Withdraw],
// an ID that is a plain number is that of a request, and a break stands for the request that it is in.
func Approve(ctx context.Context, s books.Session, sel Selection, note string) (*Outcome, error) {
	return decide(ctx, s, actApprove, Approved, sel, note, func(c *change, r *Request) error {
		if err := c.tx.SecondPerson(r.RequestedBy, fmt.Sprintf("the %s in request %d", r.noun(), r.ID)); err != nil {
			return err
		}
		if r.Stale != "" {
			return conflict("reject it, or have it made again", "request %d is stale: %s", r.ID, r.Stale)
		}
		return nil
	})
}

// Reject turns requests down, which frees their breaks for another.
func Reject(ctx context.Context, s books.Session, sel Selection, note string) (*Outcome, error) {
	return decide(ctx, s, actReject, Rejected, sel, note, func(*change, *Request) error { return nil })
}

// Withdraw takes back the actor's own requests.
func Withdraw(ctx context.Context, s books.Session, sel Selection, note string) (*Outcome, error) {
	return decide(ctx, s, actWithdraw, Withdrawn, sel, note, func(_ *change, r *Request) error {
		if !strings.EqualFold(r.RequestedBy, s.Actor) {
			return refuse("reject it instead", "only %s can withdraw request %d", r.RequestedBy, r.ID)
		}
		return nil
	})
}

func decide(ctx context.Context, s books.Session, action, state string, sel Selection, note string, allow func(*change, *Request) error) (*Outcome, error) {
	return apply(ctx, s, action, note, sel.DryRun, func(c *change) error {
		ids, err := sel.requests(c.tx)
		if err != nil {
			return err
		}
		for _, id := range ids {
			r, err := loadRequest(c.tx, id)
			if err != nil {
				return err
			}
			switch c.Requests = append(c.Requests, r); {
			case r.State == state && strings.EqualFold(r.DecidedBy, s.Actor):
				c.AlreadyDone += r.Count
				continue
			case r.State != Pending:
				return conflict("", "request %d is no longer pending: it %s", id, r.standing())
			case len(c.touched)+r.Count > MostAtOnce:
				return errTooMany
			}
			if err := allow(c, r); err != nil {
				return err
			}
			if err := c.settle(r, state); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *change) settle(r *Request, state string) error {
	list, err := breaksOf(c.tx, r.ID, false)
	for i := 0; err == nil && i < len(list); i++ {
		switch {
		case state != Approved:
			c.mention(list[i])
		case r.Kind == KindMatch:
			err = c.end(list[i], books.Matched, r.ID)
		default:
			err = c.end(list[i], books.WrittenOff, r.ID)
		}
	}
	if err != nil {
		return err
	}
	r.State, r.DecidedBy, r.DecidedAt, r.Answer, r.Stale = state, c.tx.Actor, c.tx.Stamp(), c.detail.Note, ""
	c.detail.Requests = append(c.detail.Requests, r.ID)
	_, err = c.tx.Exec(`UPDATE decisions SET state = $3, decided_by = $4, decided_at = $5, answer = $6 WHERE workspace = $1 AND id = $2`,
		c.tx.Workspace, r.ID, r.State, r.DecidedBy, r.DecidedAt, r.Answer)
	return err
}

// requests returns the numbers of the requests that a selection means, in order.
func (sel Selection) requests(tx *books.Tx) ([]int64, error) {
	if err := sel.check(); err != nil {
		return nil, err
	}
	numbers, named := map[int64]bool{}, len(sel.IDs) > 0
	sel.IDs = slices.DeleteFunc(slices.Clone(sel.IDs), func(id string) bool {
		n, err := strconv.ParseInt(id, 10, 64)
		if err == nil {
			numbers[n] = true
		}
		return err == nil
	})
	if named && len(sel.IDs) == 0 {
		return slices.Sorted(maps.Keys(numbers)), nil
	}
	list, err := sel.breaks(tx, `id IN (SELECT l.break FROM decisions d CROSS JOIN decision_breaks l
		WHERE d.workspace = ? AND d.state = 'pending' AND l.workspace = d.workspace AND l.decision = d.id)`, tx.Workspace)
	if err != nil {
		return nil, err
	}
	pending, err := pendingRequests(tx, list)
	if err != nil {
		return nil, err
	}
	for _, b := range list {
		switch {
		case pending[b.ID] != 0:
			numbers[pending[b.ID]] = true
		case named && b.Decision != 0:
			numbers[b.Decision] = true
		case named:
			return nil, conflict("see those that are with tieout breaks requests", "break %s is in no pending request", b.ID)
		}
	}
	return slices.Sorted(maps.Keys(numbers)), nil
}

func (r *Request) noun() string { return strings.ReplaceAll(r.Kind, "_", "-") }

// standing completes "the request …".
func (r *Request) standing() string {
	switch r.State {
	case Pending:
		return "awaits approval"
	case Void:
		return "is void: " + r.Flag
	case Undone:
		return "was approved by " + r.DecidedBy + ", and later undone"
	}
	return "was " + r.State + " by " + r.DecidedBy
}
