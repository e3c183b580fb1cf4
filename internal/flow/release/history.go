package release

import (
	"context"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// History is all that has become of a flow, the oldest first.
type History struct {
	Flow        string        `json:"flow"`
	Versions    []Standing    `json:"versions"`
	Submissions []*Submission `json:"submissions"`
	Releases    []Move        `json:"releases"`
}

// Standing is how far one version has come.
type Standing struct {
	Version int64  `json:"version"`
	Digest  string `json:"digest"`
	Author  string `json:"author"`
	Made    string `json:"made"`
	Tried   bool   `json:"tried"`
	// Review is approved if it ever was, and else the state of its last submission, if it has had one.
	Review   State              `json:"review,omitempty"`
	InEffect []task.Environment `json:"in_effect,omitempty"`
}

// Versions returns a flow's history.
func Versions(ctx context.Context, s books.Session, flow string) (*History, error) {
	h := &History{Flow: flow}
	return h, s.Read(ctx, "flow.versions", func(tx *books.Tx) error {
		r, err := viewRecord(tx, flow)
		if err != nil {
			return err
		}
		h.Submissions, h.Releases = append([]*Submission{}, r.submissions...), append([]Move{}, r.moves...)
		err = version.All(tx, flow, func(v *version.Version) {
			h.Versions = append(h.Versions, Standing{Version: v.Number, Digest: v.Digest, Author: v.Author, Made: v.Made})
		})
		if err != nil {
			return err
		}
		for _, s := range r.submissions {
			if v := &h.Versions[s.Version-1]; v.Review != Approved {
				v.Review = s.State
			}
		}
		for i := range h.Versions {
			if h.Versions[i].Tried, err = schedule.Tried(tx, flow, h.Versions[i].Version); err != nil {
				return err
			}
		}
		for _, e := range []task.Environment{task.Production, task.Development} {
			if head, err := version.HeadOf(tx, e, flow); err != nil {
				return err
			} else if head != nil {
				h.Versions[head.Version-1].InEffect = append(h.Versions[head.Version-1].InEffect, e)
			}
		}
		return nil
	})
}

func viewRecord(tx *books.Tx, flow string) (*record, error) {
	if err := workspace.Require(tx, "see flows", workspace.Viewer); err != nil {
		return nil, err
	}
	return recordOf(tx, flow)
}

// Listing is a workspace's flows, by name.
type Listing struct {
	Flows []*Listed `json:"flows"`
}

// Listed is one of them. A version of 0 is none.
type Listed struct {
	Flow        string      `json:"flow"`
	Latest      int64       `json:"latest"`
	Development int64       `json:"development"`
	Production  int64       `json:"production"`
	Pending     *Submission `json:"pending,omitempty"`
	// Paused names the environments in which it begins no runs. Next is its next slot in production.
	Paused []string `json:"paused,omitempty"`
	Next   *Slot    `json:"next,omitempty"`
}

// List returns the flows, or only those that wait for a review.
func List(ctx context.Context, s books.Session, onlyPending bool) (*Listing, error) {
	flows := map[string]*Listed{}
	err := s.Read(ctx, "flow.list", func(tx *books.Tx) error {
		if err := workspace.Require(tx, "see flows", workspace.Viewer); err != nil {
			return err
		}
		latest, err := version.Latest(tx)
		if err != nil {
			return err
		}
		for flow, number := range latest {
			flows[flow] = &Listed{Flow: flow, Latest: number}
		}
		if err := eachSubmission(tx, `state = $2`, string(Pending), func(s *Submission) { flows[s.Flow].Pending = s }); err != nil {
			return err
		}
		pauses, err := schedule.Pauses(tx)
		if err != nil {
			return err
		}
		for _, p := range pauses {
			if f := flows[p.Flow]; f != nil {
				f.Paused = append(f.Paused, string(p.Environment))
			}
		}
		return version.Heads(tx, 0, func(h *version.Head) error {
			if f := flows[h.Flow]; f != nil && h.Environment == task.Production {
				f.Production = h.Version
				if slots := nextSlots(h.Timing, tx.Now, 1); slots != nil {
					f.Next = &slots[0]
				}
			} else if f != nil {
				f.Development = h.Version
			}
			return nil
		})
	})
	listing := &Listing{[]*Listed{}}
	for _, flow := range slices.Sorted(maps.Keys(flows)) {
		if !onlyPending || flows[flow].Pending != nil {
			listing.Flows = append(listing.Flows, flows[flow])
		}
	}
	return listing, err
}

// Graph returns the lineage of the flows in an environment, to a member of the workspace.
func Graph(ctx context.Context, s books.Session, e task.Environment) (g *lineage.Graph, err error) {
	err = s.Read(ctx, "lineage", func(tx *books.Tx) error {
		if err = workspace.Require(tx, "see lineage", workspace.Viewer); err == nil {
			g, err = lineage.Load(tx, e)
		}
		return err
	})
	return g, err
}
