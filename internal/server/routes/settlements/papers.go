package settlements

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/books/settle/papers"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/jobs"
	"github.com/tieout/tieout/internal/server/routes/handout"
)

// DownloadInput picks some papers.
type DownloadInput struct {
	One
	File   string `query:"file" doc:"Such as payments.csv or statements/acme.xlsx. Without it, all of them as a zip"`
	NoRows bool   `query:"no_rows" doc:"Leave out the rows behind each statement"`
	Pain   string `query:"pain" enum:"001.001.09,001.001.03" doc:"The version of pain.001; the first by default"`
}

// Download is tieout settle export.
var Download = &api.Stream[DownloadInput]{
	Route: api.Route{
		ID: "download-settlement-papers", Path: "/settlements/{id}/papers", Area: api.Settlements, Needs: api.Viewer,
		Summary: "Download one of a settlement's papers, or all as a zip", About: "Only an approved one has payment instructions.",
	},
	Gives: "application/octet-stream",
	Serve: func(c *api.Call, in *DownloadInput) error {
		s, err := Get.Do(c, &in.One)
		if err != nil {
			return err
		}
		needsRows := in.File == "" || in.File == "settlement.json" || strings.HasSuffix(in.File, ".xlsx") || strings.HasSuffix(in.File, ".rows.csv")
		dir, names, err := export(c, s, settle.Options{NoRows: in.NoRows || !needsRows, Pain: in.Pain})
		switch {
		case err != nil:
			return err
		case in.File == "":
			return handout.Zip(c, fmt.Sprintf("settlement-%d", s.ID), dir, names)
		case !slices.Contains(names, in.File):
			return &fault.Error{
				Problem: fmt.Sprintf("settlement %d, which is %s, has no paper %s", s.ID, s.State, fault.Quote(in.File)), Mend: fault.DidYouMean(in.File, names), Cause: fault.ErrMissing,
			}
		}
		return handout.File(c, dir, in.File)
	},
}

// export keeps the papers in the scratch folder for the next download, since one state always gives the same bytes.
func export(c *api.Call, s *settle.Settlement, o settle.Options) (dir string, names []string, err error) {
	scratch, err := c.Jobs.Scratch()
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(scratch, "papers-"+digest.Of(fmt.Appendf(nil, "%q %#v %#v", c.Session.Workspace, s.Record, o)))
	if names := namesIn(dir); names != nil {
		return dir, names, os.Chtimes(dir, time.Time{}, time.Now()) // which keeps them from the sweep
	}
	names, err = handout.InTurn(c, func(b jobs.Budget) ([]string, error) {
		own, err := os.MkdirTemp(scratch, "exporting-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(own) }() // or the sweep will
		folder, err := papers.NewFolder(filepath.Join(own, "papers"))
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		o.Memory, o.Scratch = b.Memory, b.Scratch
		written, err := settle.Export(c, c.Session, s.ID, folder, o)
		if err != nil {
			return nil, err
		} else if written.Record != s.Record {
			return nil, &fault.Error{Problem: fmt.Sprintf("settlement %d was %s meanwhile", s.ID, written.State), Mend: "download it again", Cause: fault.ErrConflict}
		}
		if err := os.Rename(filepath.Join(own, "papers"), dir); err != nil && namesIn(dir) == nil { // another request may have been quicker
			return nil, err
		}
		return written.Files, nil
	})
	_, err = handout.Relative(api.None{}, err, scratch)
	return dir, names, err
}

func namesIn(dir string) []string {
	var listed struct{ Files []string }
	if text, err := os.ReadFile(filepath.Join(dir, "settlement.json")); err != nil || json.Unmarshal(text, &listed) != nil {
		return nil
	}
	return listed.Files
}
