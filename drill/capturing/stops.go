//go:build integration

package capturing

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tieout/tieout/capture"
	"github.com/tieout/tieout/drill/fleet"
	"github.com/tieout/tieout/drill/readback"
)

// mishap is a fault that must stop a source, and no other.
type mishap struct {
	what string
	// victim makes the database of the source that must stop, and beside that of one that must not.
	victim, beside func(ctx context.Context, name string) (*site, error)
	// merged puts both in one logical table, and not only each in its own.
	merged bool
	// offline says that it befalls while the capture is not running.
	offline     bool
	befall      func(context.Context, *scene) error
	cause, mend string // patterns of what the status must say
	// remedy does as the mend says.
	remedy func(context.Context, *scene) error
}

// site is a database with one table, of an id and a note.
type site struct {
	url, table string
	db         *sql.DB
}

func (s *site) write(ctx context.Context, id int, note string) error {
	return readback.Execute(ctx, s.db, fmt.Sprintf("INSERT INTO %s (id, note) VALUES (%d, '%s')", s.table, id, note))
}

// scene is a capture of its own, through a journal.
type scene struct {
	*fleet.Fleet
	name           string
	victim, beside *site
	client         *capture.Client
}

func (t *trial) stops(ctx context.Context) error {
	for i, m := range t.mishaps() {
		log.Print(m.what)
		s := &scene{name: fmt.Sprint("stop", i)}
		s.Fleet = &fleet.Fleet{Tieout: t.Tieout, File: filepath.Join(t.Work, s.name+".yaml"), Fail: t.fail}
		said, err := s.play(ctx, m)
		if s.Close(); err != nil {
			return s.Explain(fmt.Errorf("%s: %w", m.what, errors.Join(err, context.Cause(ctx))))
		}
		log.Print("  ", said)
		t.Note(m.what, "stopped its source alone, with cause and mend; equal again after the mend")
	}
	return nil
}

func (s *scene) set(ctx context.Context, m mishap) (err error) {
	if s.victim, err = m.victim(ctx, s.name+"_victim"); err != nil {
		return err
	}
	if s.beside, err = m.beside(ctx, s.name+"_beside"); err != nil {
		return err
	}
	text := fmt.Sprintf("heartbeat: 100ms\nsources:\n  victim: %s\n  beside: %s\ntables:\n  harmed: {from: %s, sources: victim}\n  spared: {from: %s, sources: beside}\n",
		s.victim.url, s.beside.url, s.victim.table, s.beside.table)
	if m.merged {
		text += fmt.Sprintf("  merged: {from: [%s, %s], namespace: '{source}'}\n", s.victim.table, s.beside.table)
	}
	if err := errors.Join(os.WriteFile(s.File, []byte(text), 0o644), s.victim.write(ctx, 1, "first"), s.Start("capture", "FILE")); err != nil {
		return err
	}
	s.client, err = capture.Open(ctx, s.File, capture.Options{})
	return err
}

// play returns what the stopped source said.
func (s *scene) play(ctx context.Context, m mishap) (said string, err error) {
	if err := s.set(ctx, m); err != nil {
		return "", err
	}
	defer s.client.Close()
	if err := errors.Join(s.equal(ctx, "harmed", s.victim), s.equal(ctx, "spared", s.beside)); err != nil {
		return "", err
	}
	if m.offline {
		if err := errors.Join(s.Stop(), s.victim.write(ctx, 2, "unread")); err != nil {
			return "", err
		}
	}
	if err := m.befall(ctx, s); err != nil {
		return "", err
	}
	befell := time.Now()
	if m.offline {
		if err := s.Start("capture", "FILE"); err != nil {
			return "", err
		}
	}
	if said, err = s.stopped(ctx, befell); err != nil {
		return "", err
	}
	if cause, mend, _ := strings.Cut(said, "; "); !regexp.MustCompile(m.cause).MatchString(cause) || !regexp.MustCompile(m.mend).MatchString(mend) {
		return "", fmt.Errorf("the source said %q, which lacks the cause /%s/ or the mend /%s/", said, m.cause, m.mend)
	}
	if err := m.remedy(ctx, s); err != nil {
		return "", err
	}
	if err := s.equal(ctx, "harmed", s.victim); err != nil {
		return "", fmt.Errorf("after the mend: %w", err)
	}
	if err := s.Run(ctx, "capture", "verify", "FILE"); err != nil {
		return "", err
	}
	return said, s.Stop()
}

// stopped waits for the victim to stop. The other source must go on, and the victim's safe point stay before the mishap.
func (s *scene) stopped(ctx context.Context, befell time.Time) (string, error) {
	err := fleet.Await(ctx, 200*time.Millisecond, func() error {
		now, err := statusOf(ctx, s.Fleet)
		if err == nil && !now.Sources.named("victim").stopped() {
			err = fmt.Errorf("the source has not stopped: %+v", now)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if err := errors.Join(s.beside.write(ctx, 1, "meanwhile"), s.equal(ctx, "spared", s.beside)); err != nil {
		return "", fmt.Errorf("the other source did not go on: %w", err)
	}
	now, err := statusOf(ctx, s.Fleet)
	if err != nil {
		return "", err
	}
	if harmed := now.Tables.named("harmed"); harmed.Safe.After(befell) || harmed.HeldBy != "victim" || !now.Sources.named("victim").stopped() || now.Sources.named("beside").stopped() {
		return "", fmt.Errorf("only the victim should be stopped, and should hold its table before %v: %+v", befell, now)
	}
	return now.Sources.named("victim").Problem, nil
}

// equal replays a table from its beginning until it is safe through now, and compares it with its shard.
func (s *scene) equal(ctx context.Context, table string, with *site) error {
	ctx, cancel := context.WithTimeoutCause(ctx, fleet.Patience, fmt.Errorf("table %s did not become safe", table))
	defer cancel()
	now, rows := time.Now(), readback.Table{}
	changes, err := s.client.Subscribe(ctx, capture.Start{Tables: []string{table}})
	if err != nil {
		return err
	}
	defer changes.Close()
	for safe := false; !safe; {
		b, err := changes.Next(ctx)
		if err != nil {
			return err
		}
		for _, c := range b.Changes {
			switch key, _ := c.Key().Get("id"); c.Op() {
			case capture.Truncate:
				clear(rows)
			case capture.Delete:
				delete(rows, identity("", key.Text))
			default:
				rows[identity("", key.Text)] = valuesOf(c.After())
			}
		}
		safe = b.Safe[table].After(now)
	}
	want, err := truth(ctx, []*shard{{db: with.db, name: with.table}}, "")
	if err != nil {
		return err
	}
	return want.Differs(rows)
}
