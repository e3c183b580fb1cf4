package preview

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

func TestAPreviewOfWholeFilesHasARunsFigures(t *testing.T) {
	for _, name := range []string{"shop-vs-bank", "bank-vs-ledger", "provider-vs-ledger", "table-diff"} {
		t.Run(name, func(t *testing.T) {
			args := plan.Args{}
			if name == "provider-vs-ledger" {
				args.Date = "2026-11-30"
			}
			p, err := plan.Load(filepath.Join("../../../examples", name, "plan.yaml"), args)
			if err != nil {
				t.Fatal(err)
			}
			run, err := engine.Run(t.Context(), p, engine.Options{Out: filepath.Join(t.TempDir(), "result")})
			if err != nil {
				t.Fatal(err)
			}
			got, err := Of(t.Context(), p, MostRows)
			if err != nil || got.Errors != nil || !got.Whole {
				t.Fatal(err, got)
			}
			if !reflect.DeepEqual(got.Passes, run.Passes) {
				t.Errorf("the passes are %+v, and a run's %+v", got.Passes, run.Passes)
			}
			for _, side := range got.Sides {
				if want := run.Sides[side.Name]; side.Read != want.Read || side.Dropped != want.Dropped || !reflect.DeepEqual(side.Breaks, want.Largest) {
					t.Errorf("%s has %+v, and in a run %+v", side.Name, side, want)
				}
			}
		})
	}
}
