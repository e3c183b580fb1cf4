package files

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format/stored"
)

type backup struct {
	given
	to           task.Text
	toConnection string
}

func readBackup(s *task.Source) task.Task {
	m := s.Settings(s.Node, "backup", "to", "to_connection", "files", "connection")
	n := s.Needed(m, "to", `add to: with a folder, as in to: "archive/{date}"`)
	b := &backup{readGiven(s, m), readPlace(s, n, "to"), s.Label(m.Get("to_connection"), "to_connection")}
	scheme, _, _ := strings.Cut(strings.ToLower(b.to.Written), "://")
	if location.IsURL(b.to.Written) && !slices.Contains([]string{"s3", "webhdfs", "swebhdfs"}, scheme) {
		s.Fail(n, "files cannot be written by "+scheme+"://", "give a folder, or an s3://, webhdfs:// or swebhdfs:// URL")
	}
	return b
}

func (b *backup) Footprint() task.Footprint {
	copies := task.Thing{Files: b.to.Written}
	f := task.Footprint{Reads: b.reads(), Writes: []task.Use{{Thing: copies, At: b.to.At}}, Contained: true}
	for _, read := range f.Reads {
		f.Derivations = append(f.Derivations, task.Derivation{To: task.Column{Thing: copies, Name: task.AllColumns}, From: []task.Column{{Thing: read.Thing, Name: task.AllColumns}}})
	}
	return f
}

func (b *backup) Run(ctx context.Context, r *task.Run) error {
	session := newSession(r)
	defer session.Close()
	inputs, missing, err := b.find(ctx, r, session)
	if err != nil {
		return err
	} else if missing != nil {
		return missing.Err()
	}
	to, draft, renamed := b.to.Fill(r), ".tieout-"+r.Token()+"-", 0
	request := &location.Request{Dir: r.Home, Path: to, Connection: b.toConnection, Place: b.to.At}
	if aside, err := engine.SetAside(ctx, r, to, b.toConnection); err != nil {
		return err
	} else if aside != "" {
		to, request.Path, request.Connection = aside, aside, ""
	}
	folder, err := session.Folder(request)
	if err == nil {
		err = folder.Sweep(ctx, draft)
	}
	if err != nil {
		return err
	}
	for _, in := range inputs {
		name, err := keep(ctx, folder, draft, in)
		if err != nil {
			return err
		}
		if r.Log.Info("kept", "file", in.Name, "as", name, "digest", in.Digest); name != in.item.Base() {
			renamed++
			r.Result.Warnings = append(r.Result.Warnings, fmt.Sprintf("%s has another %s, so %s is kept as %s", to, fault.Quote(in.item.Base()), fault.Quote(in.Name), fault.Quote(name)))
		}
	}
	r.Result.Summary = pass(r, filesOf(inputs)) + " kept in " + to
	r.Result.Figures["renamed"] = strconv.Itoa(renamed)
	return nil
}

// keep returns the name of the copy. If other content has the file's own, the copy's has its digest in it.
func keep(ctx context.Context, folder *location.Folder, draft string, in *input) (string, error) {
	defer in.item.Release()
	file, err := in.item.Open(ctx)
	if err != nil {
		return "", err
	}
	defer stored.Done(file)
	sum, err := digestOf(ctx, io.NewSectionReader(file, 0, in.item.Size))
	if err != nil {
		return "", stored.Explain(in.Name, err)
	}
	if info, err := file.Stat(); err == nil && info.Size() != in.item.Size {
		return "", &fault.Error{Place: fault.Place{File: in.Name}, Problem: "the file changed while it was being read", Mend: "wait for it with an arrive task"}
	}
	if changed := in.see(sum); changed != nil {
		return "", task.Final{Err: changed}
	}
	own := in.item.Base()
	ending := path.Ext(own)
	other := strings.TrimSuffix(own, ending) + "." + sum[:16] + ending
	for _, name := range []string{own, other} {
		if kept, err := folder.Keep(ctx, name, draft, io.NewSectionReader(file, 0, in.Bytes), sum); kept == sum || err != nil {
			return name, err
		}
	}
	return "", task.Final{Err: &fault.Error{Place: fault.Place{File: in.Name}, Problem: "its copy " + fault.Quote(other) + " has been altered", Mend: "move that away, and rerun the task"}}
}
