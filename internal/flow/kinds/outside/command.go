package outside

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// filesValue, as an argument, stands for the files of the tasks that are needed.
const filesValue = "files"

type command struct {
	at   fault.Place
	args []argument
	// own are the files that it brings with it, from the flow's folder.
	own       []string
	env       map[string]task.Text
	secrets   map[string]string // by a variable of the program's, one of Tieout's
	footprint task.Footprint
}

type argument struct {
	task.Text
	isValue bool
}

func (c *command) Footprint() task.Footprint { return c.footprint }

func (c *command) Run(ctx context.Context, r *task.Run) error {
	if !r.Commands {
		return task.Final{Err: &fault.Error{Place: c.at, Problem: "command tasks are not allowed in " + string(r.Environment), Mend: "an administrator can allow them with tieout workspace set"}}
	}
	args, err := c.arguments(r)
	if err != nil {
		return task.Final{Err: err}
	}
	env, secrets, err := c.environment(r)
	if err != nil {
		return task.Final{Err: err}
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.Home, env
	out := newOutput(r.Log, secrets)
	r.Log.Info("starting", "command", fmt.Sprintf("%q", args))
	err = supervise(ctx, cmd, out.read)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case cmd.ProcessState == nil:
		return &fault.Error{Place: c.at, Problem: "cannot start " + fault.Quote(args[0]) + ": " + disk.Cause(err).Error(), Mend: "give its full path, or a name on the scheduler's PATH; a script needs its #! line"}
	case err != nil:
		return &fault.Error{Place: c.at, Problem: strings.TrimSuffix(fmt.Sprintf("%s ended with %v: %s", filepath.Base(args[0]), err, out.last()), ": "), Mend: "see the attempt's log"}
	}
	r.Result.Summary = strings.TrimSuffix(filepath.Base(args[0])+" succeeded: "+fault.Shorten(out.last(), 200), ": ")
	return c.collect(ctx, r)
}

var negativeNumber = regexp.MustCompile(`^-[\d.]+$`)

func (c *command) arguments(r *task.Run) (args []string, err error) {
	hasOptions := true
	for _, a := range c.args {
		switch text := a.Fill(r); {
		case a.Written == "{"+filesValue+"}":
			args = append(args, neededFiles(r)...)
		case a.isValue && hasOptions && strings.HasPrefix(text, "-") && !negativeNumber.MatchString(text):
			return nil, &fault.Error{Place: a.At, Problem: "the value " + fault.Quote(text) + " would be taken for an option", Mend: "put -- before it, or pass it under env:"}
		case !a.isValue && text != "" && slices.Contains(c.own, filepath.Clean(text)):
			path, err := filepath.Abs(filepath.Join(r.Dir, text))
			if info, failed := os.Stat(path); failed == nil && args == nil && info.Mode()&0o100 == 0 { // a version keeps no modes
				err = os.Chmod(path, info.Mode()|0o100)
			}
			if args = append(args, path); err != nil {
				return nil, err
			}
		default:
			args, hasOptions = append(args, text), hasOptions && (text != "--" || a.isValue)
		}
	}
	return args, nil
}

func neededFiles(r *task.Run) (names []string) {
	known := map[string]bool{}
	for _, needed := range r.Needed {
		for _, f := range needed.Files {
			if f.Connection == "" && !location.IsURL(f.Name) && !filepath.IsAbs(f.Name) {
				f.Name = filepath.Join(r.Home, f.Name)
			} else if strings.HasPrefix(f.Name, "-") {
				f.Name = "./" + f.Name
			}
			if !known[f.Name] {
				known[f.Name], names = true, append(names, f.Name)
			}
		}
	}
	return names
}

// environment has nothing of Tieout's own but where programs are, and how text and time are written.
func (c *command) environment(r *task.Run) (env, secrets []string, err error) {
	version, _ := filepath.Abs(r.Dir)
	all := map[string]string{
		"HOME": r.Scratch, "TMPDIR": r.Scratch, "TIEOUT_FLOW": r.Flow, "TIEOUT_FLOW_DIR": version, "TIEOUT_TASK": r.Task, "TIEOUT_ENVIRONMENT": string(r.Environment),
		"TIEOUT_DATE": r.Date, "TIEOUT_PARTITION": r.Partition, "TIEOUT_ATTEMPT": strconv.Itoa(r.Attempt), "TIEOUT_KEY": r.Token(),
	}
	for _, name := range []string{"PATH", "LANG", "LC_ALL", "TZ", "SystemRoot"} {
		if value, isSet := os.LookupEnv(name); isSet {
			all[name] = value
		}
	}
	for name, value := range c.env {
		all[name] = value.Fill(r)
	}
	for name, from := range c.secrets {
		if all[name], err = r.Resolver.Secret(from); err != nil {
			return nil, nil, err
		} else if strings.TrimSpace(all[name]) == "" {
			return nil, nil, &fault.Error{Place: c.at, Problem: "the environment variable for the secret " + name + " is not set", Mend: "set it for the scheduler"}
		}
		secrets = append(secrets, all[name])
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env, secrets, nil
}

// collect passes on the files that the program is said to write.
func (c *command) collect(ctx context.Context, r *task.Run) error {
	session := location.Session{Resolver: r.Resolver}
	defer session.Close()
	for _, w := range c.footprint.Writes {
		t := task.Text{Written: w.Files}
		items, err := session.Look(ctx, location.Request{Dir: r.Home, Path: t.Fill(r), Pattern: t.Pattern(r), Place: w.At})
		if err != nil {
			return err
		} else if items == nil {
			return &fault.Error{Place: w.At, Problem: "the program succeeded, but no file matches " + fault.Quote(t.Fill(r)), Mend: "check writes:, which starts from " + r.Home}
		}
		for _, item := range items {
			r.Result.Files = append(r.Result.Files, task.File{Name: item.Name, Bytes: item.Size})
		}
	}
	return nil
}
