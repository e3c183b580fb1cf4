package runs

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/recon/diff"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/jobs"
	"github.com/tieout/tieout/internal/server/routes/handout"
)

// CompareInput names a new result, and in the same ways an old one.
type CompareInput struct {
	Which
	OldRun       int64  `query:"old_run"`
	OldPlan      string `query:"old_plan"`
	OldPartition string `query:"old_partition"`
	OldDate      string `query:"old_date"`
	OldFolder    string `query:"old_folder"`
}

func (in *CompareInput) old() Which {
	return Which{in.OldRun, in.OldPlan, in.OldPartition, in.OldDate, in.OldFolder}
}

// Compare is tieout diff.
var Compare = api.Define(api.Route{
	ID: "compare-results", Path: "/result/changes", Area: api.Plans, Needs: api.Viewer,
	Summary: "Compare a result with an older one: matches gained, lost and re-paired", About: aboutTurns,
}, func(c *api.Call, in *CompareInput) (*diff.Report, error) { return compare(c, in, diff.Options{}) })

func compare(c *api.Call, in *CompareInput, o diff.Options) (*diff.Report, error) {
	newer, err := open(c, in.Which)
	if err != nil {
		return nil, err
	}
	older, err := open(c, in.old())
	if err != nil {
		return nil, err
	}
	return handout.InTurn(c, func(b jobs.Budget) (*diff.Report, error) {
		o.Memory, o.Scratch, o.Resolver = b.Memory, b.Scratch, newer.home.Resolver
		report, err := diff.Compare(c, older.dir, newer.dir, o)
		if err == nil {
			report.Old.Plan.Home, report.New.Plan.Home = "", ""
		}
		report, err = relative(older, report, err)
		return relative(newer, report, err)
	})
}

// ChangesInput asks for a whole list of changes.
type ChangesInput struct {
	CompareInput
	Of string `query:"of" enum:"matches,records" doc:"Matches by default"`
}

// DownloadChanges is tieout diff --csv.
var DownloadChanges = &api.Stream[ChangesInput]{
	Route: api.Route{
		ID: "download-result-changes", Path: "/result/changes/download", Area: api.Plans, Needs: api.Viewer,
		Summary: "Download as CSV each of the matches or records that differ between two results", About: aboutTurns,
	},
	Gives: "application/octet-stream",
	// The list goes by way of a file, so that a slow reader holds no turn.
	Serve: func(c *api.Call, in *ChangesInput) error {
		scratch, err := c.Jobs.Scratch()
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp(scratch, "changes-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }() // or the sweep will
		var o diff.Options
		list, name := &o.MatchesCSV, "changed-matches.csv"
		if in.Of == "records" {
			list, name = &o.RecordsCSV, "changed-records.csv"
		}
		file, err := os.Create(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		*list = file
		_, err = compare(c, &in.CompareInput, o)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return handout.File(c, dir, name)
	},
}
