package diff

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// version is one of the two results.
type version struct {
	*summary.Summary
	index int
	dir   string
	sides [2]*summary.Side
	files [2]map[string]uint64 // numbered alike in both results; a side's only file is also under ""
	// carriedAs numbers the carried rows as the other result does. It is nil if their own numbers serve.
	carriedAs [2][]uint64
}

func (v *version) name(side int) string { return [2]string{v.Left, v.Right}[side] }

func (c *comparison) open(oldDir, newDir string) error {
	for i, dir := range []string{oldDir, newDir} {
		s, err := result.ReadSummary(dir)
		if err != nil {
			return err
		}
		c.versions[i] = &version{Summary: s, index: i, dir: dir, sides: [2]*summary.Side{s.Sides[s.Left], s.Sides[s.Right]}}
	}
	was, now := c.versions[older], c.versions[newer]
	if was.Left != now.Left || was.Right != now.Right {
		return &fault.Error{
			Problem: fmt.Sprintf("%s is a result of %s against %s, but %s of %s against %s", oldDir, was.Left, was.Right, newDir, now.Left, now.Right),
			Mend:    "compare two results with the same sides, in the same order",
		}
	}
	for side := range c.alike {
		changed := c.numberFiles(side)
		if c.alike[side] = changed == nil; changed != nil {
			slices.Sort(changed)
			c.warn("the inputs of %s differ between the results (%s), so a line number may mean another record in each",
				was.name(side), fault.Shorten(strings.Join(slices.Compact(changed), ", "), 200))
		}
	}
	return nil
}

func (c *comparison) warn(format string, args ...any) {
	c.report.Warnings = append(c.report.Warnings, fmt.Sprintf(format, args...))
}

// numberFiles pairs a side's files by name, or else by content, and returns those that differ.
func (c *comparison) numberFiles(side int) (changed []string) {
	was, now := c.versions[older].sides[side].Inputs, c.versions[newer].sides[side].Inputs
	content := func(in summary.Input) string { return in.Digest + "\x00" + in.Member + "\x00" + in.Sheet }
	numbers, byContent := [2]map[string]uint64{{}, {}}, map[string]uint64{}
	paired := make([]bool, len(was)+len(now))
	for i, in := range was {
		numbers[older][in.File], byContent[content(in)] = uint64(i), uint64(i)
	}
	for _, in := range now {
		if n, known := numbers[older][in.File]; known {
			numbers[newer][in.File], paired[n] = n, true
		}
	}
	for i, in := range now {
		n, known := numbers[newer][in.File]
		if !known {
			if n, known = byContent[content(in)]; len(was) == 1 && len(now) == 1 {
				n = 0
			} else if !known || paired[n] {
				n = uint64(len(was) + i)
			}
			numbers[newer][in.File], paired[n] = n, true
		}
		if n >= uint64(len(was)) || content(was[n]) != content(in) {
			changed = append(changed, in.File)
		}
	}
	for i, in := range was {
		if !paired[i] {
			changed = append(changed, in.File)
		}
	}
	for i, v := range c.versions {
		if v.files[side] = numbers[i]; len(v.sides[side].Inputs) == 1 {
			numbers[i][""] = numbers[i][v.sides[side].Inputs[0].File]
		}
	}
	return changed
}

// record is a record's place in the order of both results.
type record struct {
	line uint64 // after its side and its file, counted from 1; carried rows have no file
	nth  int64
}

const fileShift, sideShift = 40, 62

func (r record) side() int { return int(r.line >> sideShift) }

// print is a hash, of which a sum tells one set of records from another.
func (r record) print() uint64 {
	h := (r.line + uint64(r.nth)*0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>29) * 0x94d049bb133111eb
	return h ^ h>>32
}

func (v *version) parse(side int, name string) (_ record, ok bool) {
	file := ""
	if number, found := strings.CutPrefix(name, replay.CarriedName+":"); found && v.sides[side].Carried > 0 {
		n, _ := strconv.ParseUint(number, 10, fileShift)
		return v.carriedRecord(side, n)
	}
	if cut := strings.LastIndexByte(name, ':'); cut >= 0 {
		file, _ = url.PathUnescape(name[:cut])
		file, name = replay.Spelled(file), name[cut+1:]
	}
	number, ok := v.files[side][file]
	if !ok && file == "./"+replay.CarriedName { // which keeps a file of that name apart
		number, ok = v.files[side][replay.CarriedName]
	}
	name, after, shared := strings.Cut(name, ".")
	line, err := strconv.ParseUint(name, 10, fileShift)
	nth := uint64(1)
	if shared && err == nil {
		nth, err = strconv.ParseUint(after, 10, fileShift)
	}
	return record{uint64(side)<<sideShift | (number+1)<<fileShift | line, int64(nth)}, ok && err == nil
}

// each visits the records that a cell lists, and returns the sum of their prints.
func (v *version) each(rows *result.Listed, side int, cell string, visit func(record, string)) (prints uint64) {
	for name := range strings.FieldsSeq(result.Unguarded(cell)) {
		r, ok := v.parse(side, name)
		if !ok {
			rows.Refuse(fault.Quote(name) + " is not a record of " + v.name(side))
			break
		}
		if prints += r.print(); visit != nil {
			visit(r, name)
		}
	}
	return prints
}

func (v *version) first(side int, cell string) record {
	name, _, _ := strings.Cut(result.Unguarded(cell), " ")
	r, _ := v.parse(side, name) // each will refuse it
	return r
}

// open returns no rows for a file that the run had no cause to write.
func (v *version) open(name string, columns int) *result.Listed {
	if !slices.Contains(v.Files, name) {
		return new(result.Listed)
	}
	return result.OpenListed(v.dir, name, columns)
}
