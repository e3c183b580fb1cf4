package outside

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// job is work that another service does.
type job struct {
	at          fault.Place
	connection  string
	start, poll *request // either may be nil
	// id is where the answer to start has the job's name, or "".
	id              string
	done, failed    condition
	figures         map[string]string
	every, deadline time.Duration
}

func readHTTP(s *task.Source) task.Task {
	m := s.Mapping(s.Node, "http", "connection", "start", "job", "poll", "done", "failed", "figures", "every", "deadline")
	if m == nil {
		return nil
	}
	const day = 24 * time.Hour
	j := &job{
		at: s.Place(s.Node), connection: s.Label(s.Need(m, "connection", "name a connection that has the service's URL and credentials"), "connection"),
		id: jsonPath(s.Label(m.Get("job"), "job")), done: readCondition(s, m.Get("done"), "done"), failed: readCondition(s, m.Get("failed"), "failed"),
		every: s.Duration(m, "every", 10*time.Millisecond, day, 15*time.Second), deadline: s.Duration(m, "deadline", time.Millisecond, 30*day, day), figures: map[string]string{},
	}
	if strings.ContainsAny(j.connection, "/@") {
		s.Fail(m.Get("connection"), "connection is a name, and this is a URL", "put it in the connections file, so that each environment has its own")
	}
	s = knowing(s, keyValue, nextDateValue, fromValue, untilValue)
	if j.start = readRequest(s, m.Get("start"), "start", "post"); j.id != "" {
		s = knowing(s, jobValue)
	}
	switch j.poll = readRequest(s, m.Get("poll"), "poll", "get"); {
	case j.start == nil && (j.poll == nil || j.id != ""):
		s.Need(m, "start", "add the request that starts the job, as in start: {path: /jobs}")
	case j.poll != nil:
		s.Need(m, "done", "say how the job's end is known, as in done: {json: {state: FINISHED}}")
	}
	s.Pairs(m.Get("figures"), "figures", "{rows: result.count}", func(name, path *plan.Node) {
		j.figures[s.Label(name, "a figure's name")] = jsonPath(s.Label(path, "a figure's path"))
	})
	return j
}

func (*job) Footprint() task.Footprint { return task.Footprint{} }

// visit is one turn of an attempt.
type visit struct {
	*job
	*task.Run
	service  *connect.Connection
	endpoint *location.Endpoint
}

func (j *job) Run(ctx context.Context, r *task.Run) (err error) {
	v := &visit{job: j, Run: r}
	if v.service, err = r.Resolver.Connection(j.connection); err != nil {
		return err
	}
	if v.endpoint, err = location.OpenEndpoint(r.Resolver, v.service, j.at); err != nil {
		return task.Final{Err: err}
	}
	defer v.endpoint.Close()
	name, isStarted := strings.CutPrefix(r.Note, startedNote)
	if !isStarted && j.start != nil {
		if name, isStarted, err = recall(ctx, r); err != nil {
			return err
		} else if !isStarted {
			if name, err = v.begin(ctx); err != nil || j.poll == nil {
				return err
			}
		} else if j.poll == nil {
			v.conclude(nil, name)
			return nil
		}
	}
	return v.follow(ctx, name)
}

// startedNote comes before the job's name, and is its format's version.
const startedNote = "1:"

func (v *visit) ask(ctx context.Context, q *request, name string) (*location.Answer, error) {
	call, err := q.call(valuesOf(v.Run, name))
	if err != nil {
		return nil, err
	}
	a, _, err := v.endpoint.Once(ctx, call)
	if err == nil && len(a.Body) > mostAnswer {
		err = task.Final{Err: v.fault("the answer is longer than the limit of 8 MiB", "ask for the job's state, and not for its results")}
	}
	return a, err
}

func (v *visit) fault(problem, mend string) *fault.Error {
	return &fault.Error{Place: v.at, Problem: v.service.Scrub(problem), Mend: mend}
}

func (v *visit) describe(a *location.Answer) string {
	return v.service.Scrub(cmp.Or(a.Words, slices.Concat(v.done, v.failed).describe(a)))
}

const rerunMend = "see the service's own log; rerunning the task starts a new job"

// begin starts the job, and returns its name. If there is nothing to poll, the answer is also its end.
func (v *visit) begin(ctx context.Context) (name string, err error) {
	a, err := v.ask(ctx, v.start, "")
	if err != nil {
		return "", err
	}
	isAccepted := a.OK()
	if v.poll == nil && v.done != nil {
		isAccepted = v.done.holds(a)
	}
	if _, mayPass := a.MayPass(); v.poll == nil && v.failed.holds(a) || !isAccepted && !mayPass {
		return "", task.Final{Err: v.fault("the request was not accepted: "+v.describe(a), "check start:, the connection, and the service's own log")}
	} else if !isAccepted {
		return "", v.fault(v.describe(a), "check that the service is up")
	}
	if v.id != "" {
		if name, _ = valueAt(a, v.id); name == "" || name == "null" || len(name) > 1000 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return "", task.Final{Err: v.fault("the answer to start has no job's name at "+fault.Quote(v.id), "check job:; the job may be running all the same")}
		}
	}
	v.Log.Info("started", "job", v.service.Scrub(name), "key", v.Token())
	if v.poll == nil {
		v.conclude(a, name)
	}
	return name, remember(context.WithoutCancel(ctx), v.Run, name)
}

// follow asks once. A service that cannot be reached is asked again, since the job may well be going on.
func (v *visit) follow(ctx context.Context, name string) error {
	subject, pause := strings.TrimSpace("the job "+v.service.Scrub(name)), v.every
	a, err := v.ask(ctx, v.poll, name)
	var why string
	switch {
	case err != nil && (ctx.Err() != nil || errors.As(err, new(task.Final)) || errors.Is(err, connect.ErrRefused)):
		return err
	case err != nil:
		why = err.Error()
	case v.failed.holds(a):
		return task.Final{Err: v.fault(subject+" has failed: "+v.describe(a), rerunMend)}
	case v.done.holds(a):
		v.conclude(a, name)
		return nil
	default:
		asked, mayPass := a.MayPass()
		// With no start, "not found" is how many services say "not yet".
		if why, pause = v.describe(a), max(pause, asked); !a.OK() && !mayPass && (v.start != nil || a.Status != 404) {
			return v.fault("cannot learn the state of "+subject+": "+why, "check poll: and the connection; another attempt follows the same job")
		}
	}
	left := v.deadline - time.Since(v.Began)
	if left <= 0 {
		return task.Final{Err: v.fault("the deadline has passed, and "+subject+" is not done: "+why, "it is not stopped; "+rerunMend)}
	}
	return &task.Later{After: min(pause, left), Why: subject + " is not done: " + why, Note: startedNote + name}
}

// conclude takes no figures from an answer that an earlier attempt had.
func (v *visit) conclude(a *location.Answer, name string) {
	v.Result.Summary, v.Result.Figures = strings.TrimSpace("the job "+v.service.Scrub(name))+" is done", map[string]string{}
	if name != "" {
		v.Result.Figures["job"] = v.service.Scrub(name)
	}
	for figure, path := range v.figures {
		if a == nil {
			break
		} else if value, exists := valueAt(a, path); exists {
			v.Result.Figures[figure] = fault.Shorten(v.service.Scrub(value), 1000)
		} else {
			v.Result.Warnings = append(v.Result.Warnings, "the answer has no "+fault.Quote(path)+", for the figure "+figure)
		}
	}
}

// recall returns the job that an earlier attempt has started.
func recall(ctx context.Context, r *task.Run) (name string, found bool, err error) {
	err = r.Books.Read(ctx, "flow.http", func(tx *books.Tx) error {
		found, err = tx.Get(`SELECT job FROM flow_outside_jobs WHERE workspace = $1 AND token = $2`, []any{tx.Workspace, r.Token()}, &name)
		return err
	})
	return name, found, err
}

func remember(ctx context.Context, r *task.Run, name string) error {
	const keptDays = 180
	return r.Books.Write(ctx, "flow.http", func(tx *books.Tx) error {
		tx.Unlogged()
		if _, err := tx.Exec(`DELETE FROM flow_outside_jobs WHERE workspace = $1 AND started < $2`, tx.Workspace, tx.Now.AddDate(0, 0, -keptDays).Format(time.RFC3339)); err != nil {
			return err
		}
		return tx.Put(`flow_outside_jobs (workspace, token, job, started)`, `ON CONFLICT DO NOTHING`, []any{tx.Workspace, r.Token(), name, tx.Stamp()})
	})
}
