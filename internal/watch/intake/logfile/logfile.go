// Package logfile follows the lines of files that grow and are rotated.
//
// A file is known by its content: its first bytes, and those just before the place that has been reached. So it is
// found again under any name, as a copy or packed, and each line is handed over once. A file that
// only repeats the start of another is taken for a copy of it, until they differ.
package logfile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/connect"
)

const (
	// mostFiles may be followed at once. As many again are remembered after they have gone.
	mostFiles = 1_000
	// slack allows for file systems that keep coarse times.
	slack = 2 * time.Second
	// linger is how long a file that has left the glob is kept open after it last grew.
	linger = time.Minute
)

// Options say what to follow.
type Options struct {
	Resolver *connect.Resolver
	Glob     string
	// Scratch is a folder in which packed files are unpacked.
	Scratch string
	// A line that is longer than MostLine is cut, a little beyond that.
	MostLine int
	// SkipLines at the top of each file are no events. Headers is nil unless a header follows them.
	SkipLines int
	Headers   Headers
	// JSON says that a whole object needs no line end.
	JSON bool
	// FromNow has the very first pass hand over nothing.
	FromNow bool
}

// Progress is stored, with what is Known, in the commit of the lines that have been handed over.
type Progress struct {
	// Horizon is when files had last been written, as of the last whole pass. Rotated ones that are older hold nothing new.
	Horizon int64 `json:"horizon,omitempty"`
	Files   int   `json:"files,omitempty"` // that have been given numbers
	Begun   bool  `json:"begun,omitempty"`
}

// Known is how far one file's content has been read.
type Known struct {
	Number int    `json:"number"`
	Name   string `json:"name"` // under which it was first met
	Path   string `json:"path"` // where it was last
	// Current says that the path fitted the glob.
	Current  bool  `json:"current,omitempty"`
	Modified int64 `json:"modified"`

	Offset int64  `json:"offset"`
	Lines  int64  `json:"lines"`
	Head   []byte `json:"head"`
	Tail   []byte `json:"tail"`
	Header []byte `json:"header,omitempty"`
	// Guessed says that the header is an earlier file's, or a first line that lacks headings, so the true one may yet come.
	Guessed bool `json:"guessed,omitempty"`
	// Body is where the lines after the header start, once there is one of those.
	Body int64 `json:"body,omitempty"`
	// Cut says that the offset is within a line, and Overlong that the rest of that is passed over.
	Cut      bool `json:"cut,omitempty"`
	Overlong bool `json:"overlong,omitempty"`

	owner *file
}

// Line is one that is not blank. Its bytes last for the call.
type Line struct {
	// Position is the file's first name, its number and the line's.
	Position string
	// Header is nil for a line that stands in the place of one.
	Text, Header []byte
	Seen         time.Time
	// Unfinished says that its writer has left it without an end.
	Unfinished bool
}

// Receiver hears of what a pass finds. Progress and Changed are beyond a line when it is handed over. False ends the pass.
type Receiver struct {
	Line func(Line) bool
	Lost func(where, problem string)
}

// Follower is not for concurrent use.
type Follower struct {
	Options
	at      *Progress
	known   []*Known
	changed map[int]*Known
	files   []*file
	resumed bool // no pass has listed the files yet
	chunk   []byte
}

// New goes on from what was stored.
func New(o Options, at *Progress, known []Known) *Follower {
	f := &Follower{Options: o, at: at, changed: map[int]*Known{}, resumed: true}
	for _, k := range known {
		k.Head, k.Tail = slices.Clone(k.Head), slices.Clone(k.Tail)
		f.known = append(f.known, &k)
	}
	at.Horizon = cmp.Or(at.Horizon, time.Now().UnixMicro())
	return f
}

// Close closes the files.
func (f *Follower) Close() {
	for _, file := range f.files {
		file.close()
	}
}

// HasChanged reports whether Changed has anything.
func (f *Follower) HasChanged() bool { return len(f.changed) > 0 }

// Changed returns, by number, what has changed since the last call. One that is forgotten is nil.
func (f *Follower) Changed() map[int]*Known {
	defer clear(f.changed)
	return maps.Clone(f.changed)
}

// Pass hands over what has been written. It has then had all that was there at asOf, which is zero if it cannot say. why tells what is in its way.
func (f *Follower) Pass(to Receiver) (asOf time.Time, why string) {
	began := time.Now()
	for _, k := range f.known {
		if k.owner != nil && !k.owner.isSettled() && !k.owner.continues(k) {
			k.owner.release() // it was truncated; this comes before the listing, which then has the copy
		}
	}
	listed, err := f.list(began)
	if err != nil {
		return time.Time{}, err.Error()
	}
	asOf, horizon := began, f.at.Horizon
	for _, file := range f.files {
		if err := f.follow(file, began, to); err != nil {
			return time.Time{}, file.explain(err)
		}
		if since := file.unfinished; !since.IsZero() && !since.After(asOf) {
			if asOf = since; began.Sub(since) > time.Second {
				why = file.whyUnfinished()
			}
		}
		horizon = max(horizon, min(file.info.ModTime().UnixMicro(), began.UnixMicro()))
	}
	f.missFiles(to)
	f.tidy(began)
	if again, err := f.paths(); err != nil || !slices.Equal(again, listed) {
		return time.Time{}, "" // they were rotated meanwhile
	}
	f.at.Horizon, f.at.Begun = horizon, true
	if !slices.ContainsFunc(f.files, func(file *file) bool { return file.current }) {
		return time.Time{}, f.whyNone()
	}
	return asOf, why
}

func (f *Follower) whyNone() string {
	if names, _ := f.names(f.Glob); names != nil {
		return f.Glob + " is a folder; name its files, as in " + filepath.Join(f.Glob, "*.log")
	}
	return "there is no file " + f.Glob
}

// missFiles reports one that was being written when the watch stopped, and is nowhere now.
func (f *Follower) missFiles(to Receiver) {
	const recently = time.Hour
	for _, k := range f.known {
		if k.owner == nil && k.Current {
			if f.resumed && k.Modified >= f.at.Horizon-recently.Microseconds() {
				to.Lost(fmt.Sprintf("%s/%d/%d-", k.Name, k.Number, k.Lines+1), fmt.Sprintf(
					"%s was removed or rewritten while the watch was down, and %s has no copy, so any lines after line %d were never read", k.Path, filepath.Dir(k.Path), k.Lines))
			}
			k.Current, f.changed[k.Number] = false, k
		}
	}
	f.resumed = false
}

// tidy closes the files that are of no more use, and forgets the oldest of those that have gone.
func (f *Follower) tidy(now time.Time) {
	f.files = slices.DeleteFunc(f.files, func(file *file) bool {
		gone := !file.listed && (file.known == nil || now.Sub(file.grew) > linger)
		if gone {
			if k := file.known; k != nil && k.Current {
				k.Current, f.changed[k.Number] = false, k
			}
			file.close()
		}
		return gone
	})
	if excess := len(f.known) - 2*mostFiles; excess > 0 {
		slices.SortFunc(f.known, func(a, b *Known) int { return cmp.Compare(a.Modified, b.Modified) })
		f.known = slices.DeleteFunc(f.known, func(k *Known) bool {
			forget := excess > 0 && k.owner == nil
			if forget {
				excess, f.changed[k.Number] = excess-1, nil
			}
			return forget
		})
	}
}
