package flows

import (
	"cmp"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/workcopy"
)

// Versions is tieout flow versions.
var Versions = api.Define(api.Route{
	ID: "get-flow-history", Path: "/flows/{flow}/versions", Area: api.Flows, Needs: api.Viewer,
	Summary: "Show a flow's versions, reviews and releases",
}, func(c *api.Call, in *Named) (*release.History, error) {
	return release.Versions(c, c.Session, in.Flow)
})

// Numbered is the input that names a version.
type Numbered struct {
	Flow    string `path:"flow" doc:"The flow's name"`
	Version int64  `path:"version" minimum:"1"`
}

// Stored is a version with the list of its files.
type Stored struct {
	version.Version
	Files []workcopy.Entry `json:"files"`
}

// GetVersion has its graph, in its outline.
var GetVersion = api.Define(api.Route{
	ID: "get-flow-version", Path: "/flows/{flow}/versions/{version}", Area: api.Flows, Needs: api.Viewer,
	Summary: "Show a version's tasks and list its files",
}, func(c *api.Call, in *Numbered) (*Stored, error) {
	v, err := release.Version(c, c.Session, in.Flow, in.Version)
	if err != nil {
		return nil, err
	}
	archive, err := v.Files(c, c.Session)
	if err != nil {
		return nil, err
	}
	stored := &Stored{Version: *v}
	for _, file := range archive.File {
		stored.Files = append(stored.Files, workcopy.Entry{Name: file.Name, Bytes: file.FileInfo().Size()})
	}
	return stored, nil
})

// Assess is for a version that need not have been submitted.
var Assess = api.Define(api.Route{
	ID: "assess-flow-version", Path: "/flows/{flow}/versions/{version}/assessment", Area: api.Flows, Needs: api.Viewer,
	Summary: "Give a version's lints, and the tasks downstream of it in production",
}, func(c *api.Call, in *Numbered) (*release.Assessment, error) {
	return release.Assess(c, c.Session, kinds.All, in.Flow, in.Version)
})

func attach(c *api.Call, name, mediaType string) {
	c.Writer.Header().Set("Content-Type", mediaType)
	c.Writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

// DownloadVersion is tieout flow copy, for a folder on another machine.
var DownloadVersion = &api.Stream[Numbered]{Gives: "application/zip", Route: api.Route{
	ID: "download-flow-version", Path: "/flows/{flow}/versions/{version}/archive", Area: api.Flows, Needs: api.Developer | api.Approver,
	Summary: "Download all of a version's files, as the zip whose BLAKE3 is its digest",
}, Serve: func(c *api.Call, in *Numbered) error {
	v, err := GetVersion.Do(c, in)
	if err != nil {
		return err
	}
	var names []string
	for _, f := range v.Files {
		names = append(names, f.Name)
	}
	if err := mayRead(c, names...); err != nil {
		return err
	}
	attach(c, fmt.Sprintf("%s-v%d.zip", v.Flow, v.Number), "application/zip")
	return c.Session.Files.Copy(c, c.Writer, v.Digest)
}}

// FileInput names a file of a version.
type FileInput struct {
	Numbered
	Name string `query:"name" doc:"Its path from the flow's folder; by default the flow's own file"`
}

// DownloadFile gives it as it is stored.
var DownloadFile = &api.Stream[FileInput]{Gives: "application/octet-stream", Route: api.Route{
	ID: "download-flow-file", Path: "/flows/{flow}/versions/{version}/file", Area: api.Flows, Needs: api.Developer | api.Approver,
	Summary: "Download one file of a version",
}, Serve: func(c *api.Call, in *FileInput) error {
	v, err := release.Version(c, c.Session, in.Flow, in.Version)
	if err != nil {
		return err
	}
	archive, err := v.Files(c, c.Session)
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if file.Name == in.Name || in.Name == "" && file.Name == v.Outline.File {
			content, err := file.OpenRaw() // a version is not compressed, and its digest has been checked
			if err = cmp.Or(err, mayRead(c, file.Name)); err == nil {
				attach(c, path.Base(file.Name), "application/octet-stream")
				_, err = io.Copy(c.Writer, content)
			}
			return err
		}
	}
	return &fault.Error{Problem: fmt.Sprintf("version %d of %s has no file %s", v.Number, v.Flow, fault.Quote(in.Name)), Mend: "see the version's list of files", Cause: fault.ErrMissing}
}}

// DiffInput names two versions.
type DiffInput struct {
	Named
	Old int64 `query:"old" minimum:"0" doc:"By default production's"`
	New int64 `query:"new" minimum:"0" doc:"By default the latest"`
}

// Diff is tieout flow diff FLOW.
var Diff = api.Define(api.Route{
	ID: "diff-flow-versions", Path: "/flows/{flow}/diff", Area: api.Flows, Needs: api.Viewer,
	Summary: "Compare two versions of a flow",
}, func(c *api.Call, in *DiffInput) (*release.Comparison, error) {
	comparison, err := release.Diff(c, c.Session, in.Flow, in.Old, in.New)
	return screen(c, comparison, err)
})

// CopyInput names the version to work on.
type CopyInput struct {
	Named
	Body struct {
		Version int64 `json:"version,omitempty" minimum:"0" doc:"By default production's, or else the latest"`
		Force   bool  `json:"force,omitempty" doc:"Replace files that differ"`
	}
}

// Copy is tieout flow copy.
var Copy = api.Define(api.Route{
	ID: "copy-flow", Method: http.MethodPost, Path: "/flows/{flow}/copy", Area: api.Flows, Needs: api.Developer | api.Approver,
	Summary: "Write a version's files into the working copy",
}, func(c *api.Call, in *CopyInput) (*release.Copied, error) {
	w, err := workcopy.Of(c, c.Session, in.Flow)
	if err != nil {
		return nil, err
	}
	return w.Restore(c, in.Body.Version, in.Body.Force)
})
