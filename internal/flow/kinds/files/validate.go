package files

import (
	"context"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/stored"
	"github.com/tieout/tieout/internal/recon/plan"
)

type validate struct {
	given
	names          []task.Text
	least, most    int64
	checksum, seen task.Text
	layout         *plan.LoneSide // nil if the records are not read
	control        *control
}

func readValidate(s *task.Source) task.Task {
	// These are a load's business.
	layoutKeys := slices.DeleteFunc(plan.LoneKeys(), func(key string) bool {
		return slices.Contains([]string{"marker", "checksum", "wait", "parts", "currency", "clean", "max_rejects", "controls"}, key)
	})
	m := s.Mapping(s.Node, "validate", slices.Concat([]string{"files", "connection", "name", "min_size", "max_size", "checksum", "control", "seen"}, layoutKeys)...)
	if m == nil {
		return nil
	}
	v := &validate{given: readGiven(s, m), checksum: s.Text(m.Get("checksum"), "checksum"), seen: readSeen(s, m.Get("seen"))}
	for _, n := range s.List(m.Get("name"), "name", mostPatterns) {
		name := s.Text(n, "name")
		if _, err := path.Match(name.Written, ""); err != nil || strings.Contains(name.Written, "/") {
			s.Fail(n, "name cannot be "+fault.Quote(name.Written), `write a file's name with no folder, and with * ? or [0-9] for what varies, as in "pay_{date:%Y%m%d}_*.csv"`)
		}
		v.names = append(v.names, name)
	}
	if v.least, v.most = readSize(s, m, "min_size", 1), readSize(s, m, "max_size", math.MaxInt64); v.least > v.most {
		s.Fail(m.Get("max_size"), "max_size is less than min_size, so no file could pass", "change one")
	}
	if m.Get("control") != nil || slices.ContainsFunc(layoutKeys, func(key string) bool { return m.Get(key) != nil }) {
		v.layout = s.ReadLoneSide(s.Task, m, nil, nil)
		v.control = readControl(s, m.Get("control"), v.layout)
	}
	return v
}

func readSize(s *task.Source, m keyed, key string, usual int64) int64 {
	text := s.Label(m.Get(key), key)
	if text == "" {
		return usual
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 {
		s.Fail(m.Get(key), key+" cannot be "+fault.Quote(text), "write a size such as 200, 10kB or 2GiB")
		return usual
	}
	return int64(size)
}

func (v *validate) Footprint() task.Footprint {
	return task.Footprint{Reads: v.reads(), Contained: true}
}

// validation is one attempt.
type validation struct {
	*validate
	*task.Run
	session *location.Session
	source  *plan.Source // nil without a layout

	faults fault.List
	// hopeless says that some fault is in the files themselves.
	hopeless bool
	// companions have the text of those that may serve several files, by path.
	companions map[string]string
}

func (v *validate) Run(ctx context.Context, r *task.Run) error {
	c := &validation{validate: v, Run: r, session: newSession(r), companions: map[string]string{}}
	defer c.session.Close()
	if v.layout != nil {
		side, err := v.layout.For(r.Args(), r.Home)
		if err != nil {
			return task.Final{Err: err}
		}
		c.source = &side.Sources[0]
	}
	companions := []string{v.checksum.Fill(r)}
	if v.control != nil {
		companions = append(companions, v.control.file.Fill(r))
	}
	inputs, missing, err := v.find(ctx, r, c.session, companions...)
	if err != nil {
		return err
	}
	c.faults = missing
	var all []*examined
	for _, in := range inputs {
		if all = append(all, c.examine(ctx, in)); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	c.checkControls(ctx, all)
	c.checkListed(all, companions)
	if err := c.checkSeen(ctx, all); err != nil {
		return err
	}
	if err := c.verdict(); err != nil {
		return err
	}
	r.Result.Summary = pass(r, filesOf(inputs)) + " passed"
	if c.source != nil {
		sum := c.together(all)
		r.Result.Figures["records"] = strconv.FormatInt(sum.records, 10)
		for i, f := range c.source.Fields {
			if c.isTotalled(f.Name) {
				r.Result.Figures["total_"+f.Name] = sum.spell(i, f)
			}
		}
	}
	return nil
}

func (c *validation) verdict() error {
	const most = 200
	if more := len(c.faults) - most; more > 0 {
		c.faults = append(c.faults[:most], &fault.Error{Place: c.at, Problem: fmt.Sprintf("%d more faults are not shown", more)})
	}
	if c.hopeless {
		return task.Final{Err: c.faults.Err()}
	}
	return c.faults.Err()
}

// refuse notes what is wrong in a file.
func (c *validation) refuse(file string, err error) {
	c.postpone(file, err)
	c.hopeless = c.hopeless || err != nil
}

// postpone notes what may be right at the next attempt.
func (c *validation) postpone(file string, err error) {
	if err != nil {
		c.faults = append(c.faults, fault.In(stored.Explain(file, err))...)
	}
}

func (c *validation) fail(file, problem, mend string) {
	c.refuse(file, &fault.Error{Place: fault.Place{File: file}, Problem: problem, Mend: mend})
}

func (c *validation) warn(warning string) {
	const most = 100
	if c.Log.Warn(warning); len(c.Result.Warnings) < most {
		c.Result.Warnings = append(c.Result.Warnings, warning)
	}
}

func (c *validation) examine(ctx context.Context, in *input) *examined {
	e := &examined{input: in}
	if c.names != nil && !c.fits(in.item.Base(), c.names) {
		var wanted []string
		for _, name := range c.names {
			wanted = append(wanted, fault.Quote(name.Fill(c.Run)))
		}
		c.fail(in.Name, "its name is not like "+strings.Join(wanted, " or "), "check that it is this date's file")
	}
	defer in.item.Release()
	file, err := in.item.Open(ctx)
	if err != nil {
		c.postpone(in.Name, err)
		return e
	}
	defer stored.Done(file)
	switch size := in.item.Size; {
	case size < c.least:
		c.fail(in.Name, fmt.Sprintf("it has %s bytes, and min_size is %s", humanize.Comma(size), humanize.Comma(c.least)), "it may be cut off, so ask for the file again")
	case size > c.most:
		c.fail(in.Name, fmt.Sprintf("it has %s bytes, and max_size is %s", humanize.Comma(size), humanize.Comma(c.most)), "check that it is the right file, or raise the limit")
	}
	c.checkSum(ctx, in, file)
	c.read(ctx, e, lent{file})
	return e
}

// lent is a file that outlasts its readers, each of which starts at the top.
type lent struct{ format.File }

func (l lent) fromTop() format.File {
	if s, ok := l.File.(io.Seeker); ok {
		_, _ = s.Seek(0, io.SeekStart) // it is a regular file
	}
	return l
}

func (lent) Close() error { return nil }

func (c *validation) fits(base string, patterns []task.Text) bool {
	return slices.ContainsFunc(patterns, func(p task.Text) bool {
		fits, _ := path.Match(path.Base(p.Pattern(c.Run)), base) // a bad pattern matches nothing
		return fits
	})
}
