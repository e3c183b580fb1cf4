package outside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/task"
)

type notify struct {
	to          notice.Channels
	title, text task.Text
}

func readNotify(s *task.Source) task.Task {
	const mostChannels = 100
	m := s.Settings(s.Node, "notify", "to", "title", "text")
	n := &notify{notice.Channels{}, s.Text(m.Get("title"), "title"), s.Text(m.Get("text"), "text")}
	if n.text.Written != "" {
		n.text.Written = m.Get("text").Written() // with its lines
	}
	for _, item := range s.List(s.Needed(m, "to", "add to: with one of the flow's channels"), "to", mostChannels) {
		if name := s.Label(item, "an entry of to"); s.Channels[name] != nil {
			n.to[name] = s.Channels[name]
		} else if name != "" {
			s.Fail(item, "the flow has no such channel", cmp.Or(fault.DidYouMean(name, slices.Sorted(maps.Keys(s.Channels))), "declare it under channels:, and give its name here"))
		}
	}
	return n
}

func (*notify) Footprint() task.Footprint { return task.Footprint{Contained: true} }

func (n *notify) Run(ctx context.Context, r *task.Run) error {
	m, names := n.message(r), slices.Sorted(maps.Keys(n.to))
	var failures error
	for _, name := range names { // one that is down keeps no other from hearing
		if err := n.to[name].Send(ctx, r.Resolver, m); err != nil {
			failures = errors.Join(failures, fmt.Errorf("the channel %s: %w", name, err))
		}
	}
	if failures == nil {
		r.Result.Summary = "told " + strings.Join(names, ", ")
	}
	return failures
}

func (n *notify) message(r *task.Run) notice.Message {
	m := notice.Message{ID: r.Token(), Event: "notify", Title: cmp.Or(n.title.Fill(r), strings.TrimSpace(r.Flow+" "+r.Date+" "+r.Partition)+": "+r.Task), Facts: map[string]string{
		"workspace": r.Workspace, "environment": string(r.Environment), "flow": r.Flow, "task": r.Task, "date": r.Date, "run": strconv.FormatInt(r.RunID, 10),
	}}
	if r.Environment != task.Production { // channels are the same in both
		m.Title = "(" + string(r.Environment) + ") " + m.Title
	}
	if r.Partition != "" {
		m.Facts["partition"] = r.Partition
	}
	lines := []string{n.text.Fill(r)}
	for _, needed := range r.Needed {
		name := needed.Task
		if needed.Partition != "" && needed.Partition != r.Partition {
			name += "[" + needed.Partition + "]"
		}
		lines = append(lines, name+": "+cmp.Or(needed.Summary, "done"))
		for _, warning := range needed.Warnings {
			lines = append(lines, name+" warns: "+warning)
		}
		for figure, value := range needed.Figures {
			m.Facts[name+"."+figure] = value
		}
	}
	m.Text = strings.TrimSpace(strings.Join(lines, "\n"))
	return m
}
