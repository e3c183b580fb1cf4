package flowruns

import (
	"strings"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/homes"
)

// cover takes out of what a run's tasks have said the values that are masked for the caller, and the server's own paths.
type cover struct {
	veil     *schedule.Veil
	relative func(string) string
}

func coverOf(c *api.Call, run int64) (*cover, error) {
	veil, err := schedule.VeilOf(c, c.Session, run)
	if err != nil {
		return nil, err
	}
	home, err := homes.Of(c, c.Session, veil.Environment)
	if err != nil {
		return nil, err
	}
	return &cover{veil, func(text string) string {
		return home.Resolver.Hide(strings.ReplaceAll(text, " (from "+home.Dir+")", ""))
	}}, nil
}

func (v *cover) run(r *schedule.Run) {
	if name, why, waits := strings.Cut(r.Waiting, ": "); waits {
		i := &schedule.Instance{Why: why}
		i.Task, _, _ = strings.Cut(name, "[")
		v.tasks(i)
		r.Waiting = name + ": " + i.Why
	}
}

func (v *cover) tasks(all ...*schedule.Instance) {
	for _, i := range all {
		v.veil.CoverTask(i)
		r := &i.Result
		i.Why, r.Summary = v.relative(i.Why), v.relative(r.Summary)
		for n := range r.Warnings {
			r.Warnings[n] = v.relative(r.Warnings[n])
		}
		for n := range r.Files {
			r.Files[n].Name = v.relative(r.Files[n].Name)
		}
		for name := range r.Figures {
			r.Figures[name] = v.relative(r.Figures[name])
		}
	}
}

// coverRuns is for runs without their tasks, which quote one only while they wait.
func coverRuns(c *api.Call, runs ...*schedule.Run) error {
	type version struct {
		environment task.Environment
		flow        string
		number      int64
	}
	covers := map[version]*cover{}
	for _, r := range runs {
		if r.Waiting == "" {
			continue
		}
		key := version{r.Environment, r.Flow, r.Version}
		if covers[key] == nil {
			v, err := coverOf(c, r.ID)
			if err != nil {
				return err
			}
			covers[key] = v
		}
		covers[key].run(r)
	}
	return nil
}
