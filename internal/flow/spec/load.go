package spec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
	reading "github.com/tieout/tieout/internal/stream/spec"
)

// The limits of one flow.
const (
	mostTasks      = 5000
	mostPartitions = 10_000
	mostRetries    = 100
	longest        = 30 * 24 * time.Hour
)

var triesKeys = slices.Concat([]string{"retries", "retry_after", "timeout", "memory", "priority"}, watchingKeys)

type loader struct {
	reading.Reader
	flow     *Flow
	kinds    []task.Kind
	resolver *connect.Resolver
	timeZone string

	mu    sync.Mutex
	files map[string]string // their digests
}

// Load reads a flow with all the files that it is made of, and returns every fault. It reaches no data.
func Load(path string, kinds []task.Kind) (*Flow, error) {
	f, err := Sketch(path, kinds)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Sketch is Load for an editor. With the faults it returns as much of the flow as could be read, which must not be stored or run.
func Sketch(path string, kinds []task.Kind) (*Flow, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "cannot read the flow: " + disk.Cause(err).Error(), Mend: "check the path", Cause: err}
	}
	f := &Flow{Dir: filepath.Dir(path), File: filepath.Base(path)}
	l := &loader{flow: f, kinds: kinds, files: map[string]string{f.File: digest.Of(text)}}
	home, err := new(connect.Resolver).Path(f.Dir, false)
	if err != nil {
		return nil, err
	}
	l.resolver = &connect.Resolver{Home: home, Allow: func(a connect.Access) error { return l.keep(home, a) }}
	document, root := plan.ReadDocumentWith(path, text, plan.Args{Partial: true, Resolver: l.resolver})
	l.Reader = reading.NewReader(document, path, f.Dir)
	if m := l.mapping(root, "a flow", flowHabits, slices.Concat([]string{"flow", "owner", "about", "params", "partitions", "priority", "parallel", "channels", "defaults", "tasks"}, timingKeys)); m != nil {
		l.read(m)
	}
	if err := l.Err(); err != nil {
		return f, err
	}
	f.Files, f.Digests = slices.Sorted(maps.Keys(l.files)), l.files
	return f, nil
}

// keep notes each file that reading the flow reads, since a version must hold them all.
func (l *loader) keep(home string, a connect.Access) error {
	if a.Kind != connect.KindFile || a.Write {
		return fmt.Errorf("checking a flow reaches no %s", a.Kind)
	}
	name, err := filepath.Rel(home, a.Name)
	if err != nil || !filepath.IsLocal(name) {
		return errors.New("it lies outside the flow's folder, and so could not be part of its version; move it in")
	}
	if info, err := os.Stat(a.Name); err == nil && info.Mode().IsRegular() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if name = filepath.ToSlash(name); l.files[name] == "" {
			l.files[name] = digestOf(a.Name)
		}
	}
	return nil
}

// digestOf is "" for a file that cannot be read, which its reader reports.
func digestOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	var d digest.Digest
	if _, err := io.Copy(&d, file); err != nil {
		return ""
	}
	return d.Hex()
}

func (l *loader) read(root *plan.Mapping) {
	f := l.flow
	f.Name = l.Name(l.Need(root, "flow", "give it a name, as in flow: nightly"), "a flow")
	f.Owner, f.About = l.Label(root.Get("owner"), "owner"), l.Origin(root.Get("about"), "about").Text
	l.params(root.Get("params"))
	l.partitions(root.Get("partitions"))
	f.Priority = l.priority(root, Normal)
	f.Parallel = int(l.Count(root.Get("parallel"), "parallel", 1, mostPartitions))
	f.Channels = notice.Read(l.Reader, root.Get("channels"))
	f.Timing, l.timeZone = l.timing(root), strings.TrimSpace(root.Get("timezone").Written())
	usual := Tries{RetryAfter: time.Minute, Priority: f.Priority}
	if m := l.mapping(root.Get("defaults"), "defaults", taskHabits, triesKeys); m != nil {
		usual = l.tries(m, usual)
	}
	needs := map[*Step]*plan.Node{}
	l.Pairs(l.Need(root, "tasks", "add tasks:, each with a name and a kind"), "tasks", "model: {sql: {file: daily.sql, into: dw.daily}}", func(name, n *plan.Node) {
		if len(f.Steps) == mostTasks {
			l.Fail(name, fmt.Sprintf("the flow has more than %d tasks", mostTasks), "split it, or use partitions:")
		} else if s, needed := l.step(name, n, usual); s != nil {
			f.Steps, needs[s] = append(f.Steps, s), needed
		}
	})
	l.wire(needs)
}

var valueName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

func (l *loader) params(n *plan.Node) {
	f := l.flow
	f.Params = map[string]string{}
	l.Pairs(n, "params", "region: north", func(key, value *plan.Node) {
		switch name := l.Label(key, "a parameter's name"); {
		case name == task.DateValue || name == task.PartitionValue:
			l.Fail(key, "every run has its own "+name, "give the parameter another name")
		case !valueName.MatchString(name):
			l.Fail(key, "a parameter cannot be called "+fault.Quote(name), "use up to 48 lower-case letters, digits and _, with a letter first")
		case value.IsEmpty():
			f.Params[name], f.Required = "", append(f.Required, name)
		default:
			f.Params[name] = l.Label(value, name)
		}
	})
}

func (l *loader) partitions(n *plan.Node) {
	seen := map[string]bool{}
	for _, item := range l.List(n, "partitions", mostPartitions) {
		switch name := l.Label(item, "a partition"); {
		case name == "":
		case seen[name]:
			l.Fail(item, "partitions has "+fault.Quote(name)+" twice", "remove one")
		case strings.ContainsAny(name, `,/\`) || strings.Trim(name, ".") == "":
			l.Fail(item, "a partition cannot be called "+fault.Quote(name), "write a list between brackets, as in [north, south], with no slash in a name")
		default:
			seen[name], l.flow.Partitions = true, append(l.flow.Partitions, name)
		}
	}
}

func (l *loader) priority(m *plan.Mapping, usual Priority) Priority {
	return cmp.Or(Priority(l.Choice(m.Get("priority"), "priority", string(Core), string(Important), string(Normal))), usual)
}

func (l *loader) tries(m *plan.Mapping, t Tries) Tries {
	if n := m.Get("retries"); n != nil {
		t.Retries = int(l.Count(n, "retries", 0, mostRetries))
	}
	t.RetryAfter, t.Timeout = l.Duration(m, "retry_after", 0, longest, t.RetryAfter), l.Duration(m, "timeout", time.Millisecond, longest, t.Timeout)
	if text := l.Label(m.Get("memory"), "memory"); text != "" {
		size, err := humanize.ParseBytes(text)
		if t.Memory = int64(size); err != nil || size < 64<<20 || size > 1<<44 {
			l.Fail(m.Get("memory"), "memory cannot be "+fault.Quote(text), "write 64MiB or more, as in memory: 2GiB")
		}
	}
	t.Priority, t.Watching = l.priority(m, t.Priority), l.watching(m, t.Watching)
	return t
}

// step also returns the value of needs:.
func (l *loader) step(name, n *plan.Node, usual Tries) (*Step, *plan.Node) {
	var kinds []string
	for _, k := range l.kinds {
		kinds = append(kinds, k.Name)
	}
	f, s := l.flow, &Step{Name: l.Name(name, "a task"), At: l.Place(name)}
	m := l.mapping(n, "the task "+s.Name, taskHabits, slices.Concat(kinds, []string{"needs", "after", "each"}, triesKeys))
	if m == nil {
		return s, nil
	}
	s.Tries = l.tries(m, usual)
	if s.Each = l.Choice(m.Get("each"), "each", task.PartitionValue) != ""; s.Each && len(f.Partitions) == 0 {
		l.Fail(m.Get("each"), "the flow has no partitions", "list them, as in partitions: [north, south]")
	}
	for _, item := range l.List(m.Get("after"), "after", mostTasks) {
		flow, other, _ := strings.Cut(l.Label(item, "an entry of after"), ".")
		if s.After = append(s.After, After{flow, other, l.Place(item)}); flow == f.Name {
			l.Fail(item, "after: is for other flows", "name a task of this one under needs:")
		}
	}
	for _, k := range l.kinds {
		switch value := m.Get(k.Name); {
		case value == nil:
		case s.Kind != "":
			l.Fail(value, fmt.Sprintf("the task %s is both %s and %s", s.Name, s.Kind, k.Name), "make two tasks of it")
		default:
			s.Kind = k.Name
			source := &task.Source{Reader: l.Reader, Node: value, Flow: f.Name, Task: s.Name, Each: s.Each, TimeZone: l.timeZone, Params: f.Params, Channels: f.Channels, Dir: f.Dir, Resolver: l.resolver}
			if s.Task = k.Read(source); s.Task != nil {
				s.Footprint = s.Task.Footprint()
			}
			for _, read := range s.Footprint.Reads { // those of a plan or a load are not read as Text
				source.HasForeignValue(cmp.Or(read.At, s.At), read.Files)
			}
		}
	}
	if s.Kind == "" {
		l.Fail(name, "the task "+s.Name+" does not say what to do", "give it one of "+strings.Join(kinds, ", "))
	}
	return s, m.Get("needs")
}
