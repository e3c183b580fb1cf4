package cli

import (
	"archive/zip"
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/flows"
	"github.com/tieout/tieout/internal/server/workcopy"
)

// remoteRelease is a releaseWork on a server.
type remoteRelease func(r *remote, flow string, versions [2]int64) (worded, error)

// flowNamed takes a flow's name, or its file.
func flowNamed(flow string) flows.Named {
	if name, is := spec.NameIn(flow); is && name != "" {
		flow = name
	}
	return flows.Named{Flow: flow}
}

// sentFlow is a flow on this machine, with all that it is made of.
type sentFlow struct {
	flows.Named
	flow  *spec.Flow
	files []workcopy.File
}

func readFlow(path string) (*sentFlow, error) {
	const mostBytes = 32 << 20
	flow, err := spec.Load(path, kinds.All)
	if err != nil {
		return nil, err
	}
	sent, size := &sentFlow{Named: flows.Named{Flow: flow.Name}, flow: flow}, int64(0)
	for _, name := range flow.Files {
		at := filepath.Join(flow.Dir, filepath.FromSlash(name))
		if info, err := os.Stat(at); err == nil {
			size += info.Size()
		}
		if size > mostBytes {
			return nil, errors.New("the files of this flow have more than the 32 MiB that a server takes; read large tables from a database")
		}
		content, err := os.ReadFile(at)
		if err != nil {
			return nil, err
		}
		sent.files = append(sent.files, workcopy.File{Name: name, Content: content})
	}
	return sent, nil
}

// check answers with the places that the files have here.
func (f *sentFlow) check(r *remote) (*release.Checked, error) {
	checked, err := call(r, flows.Check, &flows.CheckInput{Named: f.Named, Body: flows.Sent{Files: f.files}})
	if err != nil {
		return nil, err
	}
	alone, err := release.CheckAlone(f.flow)
	if err != nil {
		return nil, err
	}
	checked.Tasks = alone.Tasks
	for _, e := range checked.Refusals {
		f.place(&e.File)
	}
	for i := range checked.Lints {
		f.place(&checked.Lints[i].File)
	}
	return checked, nil
}

func (f *sentFlow) place(name *string) {
	for _, file := range f.files {
		if file.Name == *name {
			*name = filepath.Join(f.flow.Dir, filepath.FromSlash(file.Name))
			return
		}
	}
}

func addReplaceFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("force", false, "with --server, replace other people's untried changes to the working copy")
	markServerOnly(cmd.Flags(), "force")
}

// put makes the files the working copy.
func (f *sentFlow) put(r *remote) (err error) {
	in := &flows.PutInput{Named: f.Named}
	if in.Body.Force, err = r.cmd.Flags().GetBool("force"); err == nil {
		in.Body.Files = f.files
		_, err = call(r, flows.PutWorkingCopy, in)
	}
	return err
}

func (r *remote) checkFlow() (*release.Checked, error) {
	f, err := readFlow(r.args[0])
	if err != nil {
		return nil, err
	}
	return f.check(r)
}

// submitFlow names the version, since others may change the working copy meanwhile.
func (r *remote) submitFlow(path string, q release.Request) (worded, error) {
	f, err := readFlow(path)
	if err != nil {
		return nil, err
	}
	checked, err := f.check(r)
	if err == nil {
		err = f.put(r)
	}
	if err != nil {
		return nil, err
	}
	in := &flows.SubmitInput{Named: f.Named}
	in.Body.Version, in.Body.Note, in.Body.Reviewer = checked.Version, q.Note, q.Reviewer
	return relay(r, flows.Submit, in)
}

func deciding[Out any](op *api.Op[flows.Decision, Out], note *string) remoteRelease {
	return func(r *remote, flow string, v [2]int64) (worded, error) {
		in := &flows.Decision{Named: flowNamed(flow)}
		in.Body.Version, in.Body.Note = v[0], *note
		return relay(r, op, in)
	}
}

func (r *remote) withdrawFlow(flow, environment string, w release.Withdrawal) (_ worded, err error) {
	in := &flows.WithdrawInput{Named: flowNamed(flow)}
	if in.Body.Environment, err = workspace.ParseEnvironment(environment); err != nil {
		return nil, err
	}
	in.Body.Note, in.Body.Force = w.Note, w.Force
	return relay(r, flows.Withdraw, in)
}

// listFlows leaves out those that are only a working copy, of which the books know nothing.
func (r *remote) listFlows(pending bool) (worded, error) {
	in := &flows.ListInput{Pending: pending}
	_, all, err := gather(r, flows.List, in, &in.Paging, func(p *flows.Listing) (listed []*release.Listed, next string) {
		for _, f := range p.Flows {
			if f.Latest != 0 {
				listed = append(listed, &f.Listed)
			}
		}
		return listed, p.Next
	})
	return &release.Listing{Flows: all}, err
}

func (r *remote) diffFlow(flow string, v [2]int64) (worded, error) {
	switch _, isFile := spec.NameIn(flow); {
	case !isFile && v[1] == 0:
		return relay(r, flows.Diff, &flows.DiffInput{Named: flows.Named{Flow: flow}, New: v[0]})
	case !isFile:
		return relay(r, flows.Diff, &flows.DiffInput{Named: flows.Named{Flow: flow}, Old: v[0], New: v[1]})
	case v[1] != 0:
		return nil, errFileAndTwoVersions
	}
	f, err := readFlow(flow)
	if err != nil {
		return nil, err
	}
	in := &flows.DiffFilesInput{Named: f.Named}
	in.Body.Files, in.Body.Old = f.files, v[0]
	return relay(r, flows.DiffFiles, in)
}

func (r *remote) copyFlow(named flows.Named, number int64, to string, force bool) (worded, error) {
	stands, err := call(r, flows.Get, &named)
	if err != nil {
		return nil, err
	}
	in := &flows.Numbered{Flow: named.Flow, Version: cmp.Or(number, stands.Production, stands.Latest, 1)}
	v, err := call(r, flows.GetVersion, in)
	if err != nil {
		return nil, err
	}
	dir := cmp.Or(to, named.Flow)
	copied := &release.Copied{Flow: named.Flow, Version: v.Number, File: filepath.Join(dir, v.Outline.File)}
	return copied, client.Unzip(r, r.Client, flows.DownloadVersion, in, func(files []*zip.File) error {
		for _, file := range files {
			copied.Files = append(copied.Files, file.Name)
		}
		return release.WriteInto(dir, files, force)
	})
}
