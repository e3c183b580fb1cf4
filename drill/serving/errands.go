//go:build integration

package serving

import (
	"fmt"
	"net/url"
	"time"

	"github.com/tieout/tieout/bench/rig"
)

func contentOf(path string) string { return "/files/content?path=" + url.QueryEscape(path) }

// upload puts files in production's home, by name and content in turn.
func (o *office) upload(files ...string) (err error) {
	for ; len(files) > 0 && err == nil; files = files[2:] {
		err = o.send("operator", "PUT "+contentOf(files[0])+"&replace=true", files[1]).ok()
	}
	return err
}

// run is that of a plan, which has an ID, or of a flow, which has a Run.
type run struct {
	ID, Run, Version int64
	State            string
	Figures          struct{ Matches, Breaks int }
}

// follow returns the last word on a run that was asked for: its end, or else its refusal.
func (o *office) follow(who string, a *answer) (r run, last *answer) {
	if a.into(&r) != nil {
		return r, a
	}
	line := fmt.Sprint("GET /runs/", r.ID)
	if r.Run != 0 {
		line = fmt.Sprint("GET /flow-runs/", r.Run)
	}
	pause := 5 * time.Millisecond
	err := rig.Await(o.ctx, line+" to end", 0, func() (bool, error) {
		time.Sleep(pause)
		pause, a = min(pause*5/4, 250*time.Millisecond), o.send(who, line, nil)
		err := a.into(&r)
		return r.State != "queued" && r.State != "running", err
	})
	a.err = err
	return r, a
}

func (r run) succeeded() bool { return r.State == "done" || r.State == "succeeded" }

// finish is follow for a run that must succeed.
func (o *office) finish(who, line string, body any) (run, error) {
	r, last := o.follow(who, o.send(who, line, body))
	if !r.succeeded() {
		return r, last.wrong("a run that succeeds")
	}
	return r, nil
}

func flowFiles(name, text string) object {
	return object{"force": true, "files": []object{{"name": name + ".yaml", "text": text}}}
}

// release takes a flow that needs no data through a trial and a review to production.
func (o *office) release(name, about, note string) error {
	at := "/flows/" + name
	text := fmt.Sprintf("flow: %s\nabout: %q\ntasks:\n  wait: {arrive: {files: in/none.csv, deadline: 1ms, late: continue}}\n", name, about)
	return inTurn(
		o.step("developer", "PUT "+at+"/working-copy", flowFiles(name, text)),
		func() error {
			_, err := o.finish("developer", "POST "+at+"/trials", object{"date": lastDate})
			return err
		},
		o.step("developer", "POST "+at+"/submit", object{"note": note}),
		o.step("approver", "POST "+at+"/approve", object{"version": 1, "note": note}),
		o.step("approver", "POST "+at+"/release", object{}),
	)
}

// item is a break, with its history if it was asked for alone.
type item struct {
	ID, Plan, Partition, Side, Date, State, Key, Amount, Currency, Assignee string
	Version                                                                 int
	History                                                                 []struct{ Actor, Action, Note string }
}

type breakPage struct {
	Breaks []item
	Next   string
	Count  *int
}

func (o *office) breaks(query string) (page breakPage, err error) {
	err = o.send("viewer", "GET /breaks?"+query, nil).into(&page)
	return page, err
}

func (o *office) story(id string) (story item, err error) {
	err = o.send("viewer", "GET /breaks/"+id, nil).into(&story)
	return story, err
}

func (i item) notes(note string) (n int) {
	for _, event := range i.History {
		if event.Note == note {
			n++
		}
	}
	return n
}
