package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/clean"
	"github.com/tieout/tieout/internal/recon/inputs"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/stream/change"
)

// filesOrigin is files that are read as a plan's side would be.
type filesOrigin struct {
	side *plan.LoneSide
	// inherited says that they are those of the tasks that this one needs.
	inherited bool
	rejects   task.Text
	at        fault.Place
}

var filesKeys = append(plan.LoneKeys(), "rejects")

func readFiles(s *task.Source, m *plan.Mapping, from, connection *plan.Node) *filesOrigin {
	o := &filesOrigin{side: s.ReadLoneSide(s.Task, m, from, connection), inherited: from == nil, rejects: readFileName(s, m.Get("rejects"), "rejects"), at: s.Place(s.Node)}
	for _, name := range o.side.Values {
		s.CheckValue(o.at, name)
	}
	eachRule(o.side.Rules, func(r *plan.Rule) {
		if r.Kind == plan.Sum || r.Kind == plan.Dedupe || r.Kind == plan.Optional {
			s.Report(&fault.Error{Place: r.Place, Problem: "only rules that set, drop or keep can clean rows on their way", Mend: "do this in an sql task, after the rows are loaded"})
		}
	})
	return o
}

func eachRule(rules []*plan.Rule, visit func(*plan.Rule)) {
	for _, r := range rules {
		visit(r)
		eachRule(r.Then, visit)
	}
}

func (o *filesOrigin) known() []change.Column { return fieldColumns(o.side.Side) }

// fieldColumns takes a time for an instant if the zone in which it is written is stated.
func fieldColumns(side *plan.Side) (columns []change.Column) {
	for _, f := range side.Fields {
		columns = append(columns, columnOf(f.Name, f.Type))
	}
	for _, s := range side.Sources {
		for _, f := range s.Fields {
			if c := &columns[f.Slot]; c.Kind == change.Timestamp && f.Zone+s.Options.Calendar.Written != "" {
				c.Kind = change.Instant
			}
		}
	}
	return columns
}

func (o *filesOrigin) footprint() (f task.Footprint) {
	from := make([][]task.Column, len(o.side.Fields))
	for _, s := range o.side.Sources {
		thing := task.Thing{Files: s.Path}
		if o.inherited {
			thing = task.NeededFiles
		}
		f.Reads = append(f.Reads, task.Use{Thing: thing, At: s.Place})
		for _, field := range s.Fields {
			from[field.Slot] = append(from[field.Slot], task.Column{Thing: thing, Name: strings.ToLower(field.Name)})
		}
	}
	eachRule(o.side.Rules, func(r *plan.Rule) {
		for _, slot := range row.Fields(plan.Left, r.Value) {
			for _, c := range from[min(slot, len(from)-1)] {
				if !slices.Contains(from[r.Slot], c) {
					from[r.Slot] = append(from[r.Slot], c)
				}
			}
		}
	})
	for slot, field := range o.side.Fields {
		f.Derivations = append(f.Derivations, task.Derivation{To: task.Column{Name: field.Name}, From: from[slot]})
	}
	return f
}

// fileSource reads a side's files one after another.
type fileSource struct {
	*filesOrigin
	j       *job
	program *clean.Program
	opener  *inputs.Opener
	files   []*inputs.File
	// seen has what an earlier task saw of a source's one file.
	seen map[*plan.Source]task.File
}

func scratchOf(r *task.Run) func() (*disk.File, error) {
	return func() (*disk.File, error) { return disk.Disk{Place: r.Scratch, Setting: "TMPDIR"}.Scratch(r.Scratch) }
}

func (o *filesOrigin) open(ctx context.Context, j *job) (source, error) {
	side, err := o.side.For(j.Args(), j.Home)
	if err != nil {
		return nil, task.Final{Err: err}
	}
	s := &fileSource{filesOrigin: o, j: j, opener: inputs.NewOpener(&plan.Plan{Args: j.Args()}, scratchOf(j.Run), delimited.Tuning{})}
	if o.inherited {
		if err := s.inherit(side); err != nil {
			return nil, err
		}
	}
	var faults fault.List
	if s.files, faults = s.opener.Find(ctx, side); faults != nil {
		s.close()
		for _, e := range faults {
			e.Mend = strings.Replace(e.Mend, "the plan's folder", "the workspace's home", 1)
		}
		return nil, faults.Err()
	}
	s.program = clean.Compile(side)
	return s, nil
}

// errNoFiles is for a task whose earlier ones were allowed to find none.
var errNoFiles = errors.New("no files came, so nothing was written")

// inherit takes each file once, even if several tasks pass it on.
func (s *fileSource) inherit(side *plan.Side) error {
	var files []task.File
	places := map[[2]string]int{}
	for _, n := range s.j.Needed {
		for _, f := range n.Files {
			at, known := places[[2]string{f.Connection, f.Name}]
			if !known {
				places[[2]string{f.Connection, f.Name}], files = len(files), append(files, f)
			} else if err := refuseChange(files[at], cmp.Or(f.Digest, files[at].Digest)); err != nil {
				return err
			} else if f.Digest != "" {
				files[at] = f
			}
		}
	}
	if files == nil && slices.ContainsFunc(s.j.Needed, func(n task.Needed) bool { return n.Figures["files"] == "0" }) {
		return errNoFiles
	} else if files == nil {
		return task.Final{Err: &fault.Error{Place: s.at, Problem: "no files are named, and the tasks that this one needs have found none", Mend: "name the files, or an arrive task under needs:"}}
	}
	side.Sources, s.seen = slices.Repeat(side.Sources[:1], len(files)), map[*plan.Source]task.File{}
	for i, f := range files {
		source := &side.Sources[i]
		source.Path, source.Pattern, source.Connection, source.AnyParts = f.Name, location.EscapeGlob(f.Name), f.Connection, true
		s.seen[source] = f
	}
	return nil
}

func (s *fileSource) columns() []change.Column { return fieldColumns(s.program.Side) }

func (s *fileSource) close() {
	for _, f := range s.files {
		f.Close()
	}
	s.opener.Close()
}

func (s *fileSource) read(ctx context.Context, _ []bound, out *batcher) error {
	r, err := newRecords(ctx, s, out)
	if r.rejected != nil {
		defer r.rejected.Discard()
	}
	if err != nil {
		return err
	}
	byContent, total := map[string]string{}, int64(0)
	for _, f := range s.files {
		// What is written to another system cannot be taken back, so there the files are looked at first.
		if _, atomic := s.j.to.(*tableDestination); !atomic {
			if err := s.digestAhead(ctx, f); err != nil {
				return err
			}
		}
		if err := s.opener.Open(ctx, f, s.program.MostRows()); err != nil {
			return err
		}
		count, err := r.readFile(ctx, f)
		if err != nil {
			return cmp.Or(s.digestAhead(ctx, f), err)
		}
		stats := f.Table.Stats()
		f.Close()
		if err := refuseChange(s.seen[f.Source], stats.Digest); err != nil {
			return err
		} else if stats.Err != nil {
			return task.Final{Err: stats.Err}
		}
		content := cmp.Or(stats.Content, stats.Digest) + f.Source.Part
		if first := byContent[content]; first != "" && count > 0 {
			return task.Final{Err: &fault.Error{Place: fault.Place{File: f.Name}, Problem: "it is a copy of " + fault.Quote(first) + ", and its rows would come twice", Mend: "remove one, or narrow the pattern"}}
		}
		if byContent[content], total = f.Name, total+count; total != s.j.read() {
			return fmt.Errorf("internal error: %d records were read, but %d are accounted for", total, s.j.read())
		}
		s.j.Log.Info("read a file", "file", f.Name, "records", count, "digest", stats.Digest)
		r.warnings = append(r.warnings, stats.Warnings...)
	}
	return r.finish(ctx)
}

func (s *fileSource) digestAhead(ctx context.Context, f *inputs.File) error {
	if s.seen[f.Source].Digest == "" || f.IsPipe() || ctx.Err() != nil {
		return nil
	}
	content, err := f.Item.Open(ctx)
	if err != nil {
		return err
	}
	defer stored.Done(content)
	var sum digest.Digest
	if _, err := io.Copy(&sum, content); err != nil {
		return stored.Explain(f.Name, err)
	}
	return refuseChange(s.seen[f.Source], sum.Hex())
}

func refuseChange(f task.File, now string) error {
	if was := f.Digest; was != "" && was != now {
		return task.Final{Err: &fault.Error{
			Place: fault.Place{File: f.Name}, Problem: fmt.Sprintf("it has changed since an earlier task saw it: its digest was %.16s, and is %.16s", was, now),
			Mend: "rerun the flow from the task that found it",
		}}
	}
	return nil
}
