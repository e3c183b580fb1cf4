// Package bookkeeping is the drill of the books. It takes the built program through a
// week of runs, corrections, decisions and settlements, first undisturbed and then under kills.
//
// A kill must leave the books as the undisturbed week has them before that command or after
// it. Two commands at once must leave what they do in turn. At the end of each week, the rows
// and the payments must be those that package trade expects.
package bookkeeping

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"time"
)

// killsPerHeat sizes the races by the kills.
const killsPerHeat = 50

// Drill says what to drill, and how hard.
type Drill struct {
	Tieout string // the built program
	Work   string // a folder that the caller removes
	// Postgres is a server with no other clients. The driver pgx must be registered.
	Postgres url.URL
	Sales    int // on each day of each partition
	Kills    int // at random moments, at least, on each database
	Seed     uint64
}

// trial is the drill on one database.
type trial struct {
	*Drill
	database database
	author   *author
	week     []step
	last     outcome // of the undisturbed week
	figures  figures

	sources  uint64            // how many have been drawn from the seed
	breakOf  map[string]string // by a row's reference
	contents map[string]string // of runs' files, by their digests
}

// Run returns the first wrong result, or prints the figures.
func (d *Drill) Run(ctx context.Context, w io.Writer) error {
	a, err := newAuthor(filepath.Join(d.Work, "files"), d.Sales, d.Seed)
	if err != nil {
		return err
	}
	admin, err := sql.Open("pgx", d.Postgres.String())
	if err != nil {
		return err
	}
	defer func() { _ = admin.Close() }() // the server goes too
	admin.SetMaxOpenConns(1)

	var trials []*trial
	for _, db := range []database{sqlite{}, postgres{d.Postgres, admin}} {
		t := &trial{
			Drill: d, database: db, author: a, week: a.week(),
			figures: figures{kills: map[kind]kills{}}, breakOf: map[string]string{}, contents: map[string]string{},
		}
		if err := t.run(ctx); err != nil {
			return fmt.Errorf("on %s: %w", db, err)
		}
		trials = append(trials, t)
	}
	if err := trials[1].last.differs(trials[0].last); err != nil {
		return fmt.Errorf("the week ends differently on %s than on %s: %w", trials[1].database, trials[0].database, err)
	}
	report(w, trials)
	fmt.Fprintf(w, "\nbooks: seed %d: every kill left the books as before or as after, and every race ended as in turn; nothing was lost or paid twice\n", d.Seed)
	return nil
}

func (t *trial) run(ctx context.Context) error {
	start := time.Now()
	log.Printf("%s: an undisturbed week of %d commands", t.database, len(t.week))
	want, err := t.rehearse(ctx)
	if err != nil {
		return err
	}
	t.last = want[len(want)-1]
	log.Printf("%s: at least %d kills", t.database, t.Kills)
	if err := t.kill(ctx, want); err != nil {
		return err
	}
	log.Printf("%s: races", t.database)
	for _, r := range t.author.races() {
		score, err := t.race(ctx, r)
		if err != nil {
			return fmt.Errorf("the race of %s: %w", r.name, err)
		}
		t.figures.scores = append(t.figures.scores, score)
	}
	t.figures.took = time.Since(start)
	return nil
}

func (t *trial) nextRandom() *rand.Rand {
	t.sources++
	return rand.New(rand.NewPCG(t.Seed, t.sources))
}
