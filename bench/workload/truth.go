package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/tieout/tieout"
)

const truthFile = "truth.json"

// Counts are numbers by side, or by pass.
type Counts map[string]int64

// Truth is what a correct reconciliation of a job finds.
type Truth struct {
	Breaks Counts `json:"breaks"`
	Passes Counts `json:"passes"`
	Read   Counts `json:"read"`
	// Links, if not 0, is the sum of the links between matched rows. No limit may then cut a search short.
	Links uint64 `json:"links,omitempty"`
}

// ReadTruth reads the truth of the job in a folder.
func ReadTruth(dir string) (t Truth, err error) {
	text, err := os.ReadFile(filepath.Join(dir, truthFile))
	if err != nil {
		return t, err
	}
	err = json.Unmarshal(text, &t)
	return t, err
}

func (t Truth) write(dir string) error {
	text, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, truthFile), text, 0o644)
}

// Check compares the counts that a run found with the true ones.
func (t Truth) Check(found Truth) error {
	if !maps.Equal(t.Read, found.Read) || !maps.Equal(t.Passes, found.Passes) || !maps.Equal(t.Breaks, found.Breaks) {
		return fmt.Errorf("wrong result: found %+v, but the truth is %+v", found, t)
	}
	return nil
}

// CheckResult is Check for a result folder of Tieout's.
func (t Truth) CheckResult(dir string) error {
	s, err := tieout.ReadSummary(dir)
	if err != nil {
		return err
	}
	found := Truth{Read: Counts{}, Passes: Counts{}, Breaks: Counts{}}
	for name, side := range s.Sides {
		found.Read[name], found.Breaks[name] = side.Read, side.Breaks
	}
	for _, pass := range s.Passes {
		found.Passes[pass.Name] = pass.Matches
		if t.Links != 0 && pass.CutShort+pass.OutOfSteps > 0 {
			return fmt.Errorf("wrong result: %d searches were cut short, and %d ran out of steps", pass.CutShort, pass.OutOfSteps)
		}
	}
	if err := t.Check(found); err != nil || t.Links == 0 {
		return err
	}
	links, err := sumLinks(dir)
	if err == nil && links != t.Links {
		return errors.New("wrong result: the counts are right, but the matches are of other rows")
	}
	return err
}
