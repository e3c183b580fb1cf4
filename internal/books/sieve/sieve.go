// Package sieve is an index of breaks in a server's memory, which serves every filter and costs a run nothing.
//
// It only narrows. What it offers includes every break that a filter wants, but for those in the spans that it says it
// lacks, and the books have the last word on each. So a page is the same with it, without it, and while it is behind.
package sieve

import (
	"context"
	"log/slog"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/books"
)

const (
	pause = 500 * time.Millisecond
	// mostBytes bounds the index of all workspaces, at about 1.6 million breaks. Those beyond it are read from the books.
	mostBytes = 160 << 20
)

// Index follows the breaks of all workspaces. The zero value has none yet.
type Index struct {
	editions sync.Map // by workspace
	mu       sync.Mutex
	bytes    int
}

// Edition is a workspace's breaks at one moment. It never changes.
type Edition struct {
	workspace string
	at        books.Position
	blocks    []*block // by ID, with no gap between their spans
	bare      []books.Span
}

// Follow keeps the index up to date until the context ends.
func (x *Index) Follow(ctx context.Context, b *books.Books, log *slog.Logger) {
	for wait := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = pause
		if err := x.CatchUp(ctx, b); err != nil && ctx.Err() == nil {
			log.Warn("the index of breaks is behind, so some lists are slow", "error", err)
			wait = 20 * pause
		}
	}
}

// CatchUp reads what has changed.
func (x *Index) CatchUp(ctx context.Context, b *books.Books) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	s := books.Session{Books: b, Workspace: books.DefaultWorkspace, Actor: "server"}
	var behind []string
	err := s.Read(ctx, "breaks.index", func(tx *books.Tx) error {
		return tx.Each(`SELECT workspace, hash FROM log_heads WHERE workspace IN (SELECT workspace FROM series)`, nil, func(scan books.Scan) error {
			var name, hash string
			err := scan(&name, &hash)
			if e := x.edition(name); e == nil || e.at.Hash != hash {
				behind = append(behind, name)
			}
			return err
		})
	})
	for i := 0; err == nil && i < len(behind); i++ {
		s.Workspace = behind[i]
		err = s.Read(ctx, "breaks.index", x.renew)
	}
	return err
}

func (x *Index) edition(workspace string) *Edition {
	found, _ := x.editions.Load(workspace)
	e, _ := found.(*Edition)
	return e
}

// renew makes a workspace's next edition, which shares with the last every block that has not changed.
func (x *Index) renew(tx *books.Tx) (err error) {
	old, next := x.edition(tx.Workspace), &Edition{workspace: tx.Workspace}
	if old == nil {
		old = &Edition{blocks: []*block{{from: books.EveryID.First, until: books.EveryID.Last}}}
	}
	changed, err := tx.ChangedSince(old.at)
	if err != nil {
		return err
	}
	if next.at, err = tx.Position(); err != nil {
		return err
	}
	room := mostBytes - x.bytes
	for i := 0; i < len(old.blocks); {
		first := i
		for ; i < len(old.blocks) && len(old.blocks[i].among(changed)) > 0; i++ {
			room += old.blocks[i].bytes()
		}
		if i == first {
			next.blocks, i = append(next.blocks, old.blocks[i]), i+1
			continue
		}
		fresh, err := read(tx, old.blocks[first].from, old.blocks[i-1].until, &room)
		if err != nil {
			return err
		}
		next.blocks = append(next.blocks, fresh...)
	}
	for _, b := range next.blocks {
		if b.bare {
			next.bare = append(next.bare, books.Span{First: b.from, Last: b.until})
		}
	}
	next.bare, x.bytes = books.JoinSpans(next.bare), mostBytes-room
	x.editions.Store(tx.Workspace, next)
	return nil
}

// among returns those of some spans, which are in order, that reach into the block.
func (b *block) among(spans []books.Span) []books.Span {
	spans = spans[sort.Search(len(spans), func(i int) bool { return spans[i].Last >= b.from }):]
	return spans[:sort.Search(len(spans), func(i int) bool { return spans[i].First >= b.until })]
}

type editionKey struct{}

// Attach returns a context whose reads of a workspace's breaks use the index. The edition is taken now, so that none of them is older than it.
func (x *Index) Attach(ctx context.Context, workspace string) context.Context {
	return context.WithValue(ctx, editionKey{}, x.edition(workspace))
}

// Of returns the edition that a transaction may use, or nil, and the spans for which it must ask the books.
func Of(tx *books.Tx) (e *Edition, lacks []books.Span, err error) {
	const mostSpans = 1000
	if e, _ = tx.Ctx.Value(editionKey{}).(*Edition); e == nil || e.workspace != tx.Workspace {
		return nil, nil, nil
	}
	lacks, err = tx.ChangedSince(e.at)
	if lacks = books.JoinSpans(append(lacks, e.bare...)); err != nil || len(lacks) > mostSpans || slices.Contains(lacks, books.EveryID) {
		return nil, nil, err
	}
	return e, lacks, nil
}
