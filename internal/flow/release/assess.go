package release

import (
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// Assessment is the part of a review that needs no submission, and reaches no data.
type Assessment struct {
	Lints      []task.Lint        `json:"lints"`
	Downstream []lineage.Affected `json:"downstream"`
}

// Assess holds any version against production as it is now.
func Assess(ctx context.Context, s books.Session, kinds []task.Kind, flow string, number int64) (*Assessment, error) {
	v, err := Version(ctx, s, flow, number)
	if err != nil {
		return nil, err
	}
	f, remove, err := open(ctx, s, kinds, v)
	if err != nil {
		return nil, err
	}
	defer remove()
	a, c := new(Assessment), &candidate{flow: flow, outline: v.Outline}
	return a, s.Read(ctx, "flow.review", func(tx *books.Tx) (err error) {
		if err = c.readGraphs(tx); err == nil {
			a.Downstream = c.downstream()
			a.Lints, err = c.lintVersion(tx, f)
		}
		return err
	})
}

// lintVersion names files as the version does.
func (c *candidate) lintVersion(tx *books.Tx, f *spec.Flow) ([]task.Lint, error) {
	all, err := c.lint(tx, f)
	move := version.Within(f.Dir)
	for i := range all {
		move(&all[i].Place)
	}
	return lints(all).sorted(), err
}

// Version returns one of a flow's, or with 0 the latest.
func Version(ctx context.Context, s books.Session, flow string, number int64) (v *version.Version, err error) {
	err = s.Read(ctx, "flow.versions", func(tx *books.Tx) (err error) {
		if _, err = viewRecord(tx, flow); err == nil {
			v, err = versionOrLatest(tx, flow, number)
		}
		return err
	})
	return v, err
}
