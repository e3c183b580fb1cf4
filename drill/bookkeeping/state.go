package bookkeeping

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
)

// state is what some books or papers hold, as sorted lines under headings. It is empty if there are none.
type state map[string][]string

// differs returns nil, or the first difference from the state that was wanted.
func (s state) differs(want state) error {
	headings := slices.Concat(slices.Collect(maps.Keys(s)), slices.Collect(maps.Keys(want)))
	slices.Sort(headings)
	for _, heading := range headings {
		has, wanted := s[heading], want[heading]
		at := 0
		for at < min(len(has), len(wanted)) && has[at] == wanted[at] {
			at++
		}
		if at < max(len(has), len(wanted)) {
			return fmt.Errorf("%s has %d lines, against %d; the first that differs is\n    %s\n  against\n    %s", heading, len(has), len(wanted), lineAt(has, at), lineAt(wanted, at))
		}
	}
	return nil
}

func lineAt(lines []string, at int) string {
	if at < len(lines) {
		return lines[at]
	}
	return "(none)"
}

// What may differ between two books with one history: the time of day, how long a run took, and
// the digests of files, whose blocks come in any order. The files' rows and matches are compared instead.
var (
	unsteadyColumns = []string{"log.hash", "log_heads.hash", "runs.summary", "run_results.folder", "run_results.report", "files.bytes"}
	moment          = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z?`)
	hexDigest       = regexp.MustCompile(`[0-9a-f]{64}`)
)

var tables = sync.OnceValues(func() ([]books.Table, error) { return books.Tables(context.Background()) })

// read opens the books without disturbing them. It does nothing if there are none.
func (o *office) read(ctx context.Context, do func(*books.Tx) error) error {
	where, err := o.database.view(ctx, o.dir, o.books)
	if err != nil {
		return err
	}
	b, err := books.Open(ctx, where, books.Options{})
	if err != nil {
		if strings.Contains(err.Error(), "there are no books here") {
			return nil
		}
		return err
	}
	s, err := b.Session(books.DefaultWorkspace, "drill")
	if err == nil {
		err = s.Read(ctx, "drill", do)
	}
	return errors.Join(err, b.Close())
}

// look returns every row of every table, and the rows and matches of every run. All the files that the books keep must be there.
func (o *office) look(ctx context.Context) (state, error) {
	s := state{}
	err := o.read(ctx, func(tx *books.Tx) error {
		s["the books"] = []string{"exist"}
		isFile := map[string]bool{}
		err := tx.EachFile(func(f blob.File) error {
			isFile[f.Digest] = true
			return tx.Files().Find(ctx, f)
		})
		if err != nil {
			return err
		}
		return errors.Join(s.addTables(tx, isFile), o.addRuns(tx, s))
	})
	for _, lines := range s {
		slices.Sort(lines)
	}
	// Whether a file that was written twice is one file or two depends on the order of its blocks.
	s["the table files"] = slices.Compact(s["the table files"])
	return s, err
}

func (s state) addTables(tx *books.Tx, isFile map[string]bool) error {
	all, err := tables()
	if err != nil {
		return err
	}
	for _, t := range all {
		heading, skip := "the table "+t.Name, make([]bool, len(t.Columns))
		for i, column := range t.Columns {
			skip[i] = slices.Contains(unsteadyColumns, t.Name+"."+column)
		}
		err := tx.EachRow(t, func(row []any) error {
			var line []byte
			for i, value := range row {
				if !skip[i] {
					line = fmt.Append(line, t.Columns[i], "=", value, " ")
				}
			}
			text := string(line)
			if t.Name != "breaks" { // which has neither, and nearly all the rows
				text = steady(text, isFile)
			}
			s[heading] = append(s[heading], text)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// steady leaves a digest as it is unless the books keep a file by it, so a file that they forgot to keep shows.
func steady(text string, isFile map[string]bool) string {
	return hexDigest.ReplaceAllStringFunc(moment.ReplaceAllString(text, "TIME"), func(digest string) string {
		if isFile[digest] {
			return "FILE"
		}
		return digest
	})
}

func eachRun(tx *books.Tx, visit func(*books.Series, *books.Run) error) error {
	all, err := tx.FindSeries("", "")
	if err != nil {
		return err
	}
	for _, series := range all {
		runs, err := tx.Runs(series.ID, "1 = 1")
		if err != nil {
			return err
		}
		for _, r := range runs {
			if err := visit(series, r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *office) addRuns(tx *books.Tx, s state) error {
	const heading = "the files of the runs"
	return eachRun(tx, func(series *books.Series, r *books.Run) (err error) {
		key := fmt.Sprint(series, r.Date, r.RowFiles, r.MatchFile)
		if o.contents[key] == "" {
			o.contents[key], err = contentsOf(tx, r)
		}
		s[heading] = append(s[heading], fmt.Sprintf("%s %s at %d: %s", series, r.Date, r.Place, o.contents[key]))
		return err
	})
}

// contentsOf digests a run's rows and matches, in whatever order its files have them.
func contentsOf(tx *books.Tx, r *books.Run) (string, error) {
	var rows, matches []string
	err := matched.ReadMatches(tx, r, func(pass string, m *kept.Match) error {
		matches = append(matches, fmt.Sprint(pass, m.Own, m.Carried))
		return nil
	})
	for side := range r.Sides {
		err = errors.Join(err, matched.ReadRows(tx, r, side, func(block *kept.Rows, all []int32, namer *kept.Namer) error {
			for i := range all {
				rows = append(rows, fmt.Sprint(namer.ID(block, i), block.Order.Ints[i]))
			}
			return nil
		}))
	}
	return fmt.Sprintf("rows %s, matches %s", digestOf(rows), digestOf(matches)), err
}

func digestOf(lines []string) string {
	slices.Sort(lines)
	return fmt.Sprintf("%d/%.8x", len(lines), sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
