package outside

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

const mostArguments = 1000

var (
	wholeValue   = regexp.MustCompile(`^\{[^{}]+\}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// interpreter matches the programs that take code as an argument.
	interpreter = regexp.MustCompile(`^((a|ba|da|k|z|c|tc|fi)?sh|python[\d.]*|perl|ruby|node|php|pwsh|powershell|cmd)(\.exe)?$`)
	codeOption  = regexp.MustCompile(`^(-[a-zA-Z]*[ce]|(?i:/c|-command|--eval)|pipefail)$`)
	script      = regexp.MustCompile(`^[\w./]+\.(sh|py|pl|rb|php)$`)
	// wrapper matches the programs that run another, and setting what they may take before it.
	wrapper = regexp.MustCompile(`^(env|timeout|nice|nohup|setsid|stdbuf|sudo|time|xargs)$`)
	setting = regexp.MustCompile(`^(\d[\d.]*[smhd]?|\w+=.*)$`)
	// steering matches the variables by which a value could choose what code is run.
	steering = regexp.MustCompile(`^(PATH|ENV|BASH_ENV|LD_.*|DYLD_.*|PYTHON(PATH|HOME|STARTUP)|NODE_OPTIONS|PERL5(OPT|LIB)|RUBYOPT|JAVA_TOOL_OPTIONS)$`)
)

func readCommand(s *task.Source) task.Task {
	m := s.Settings(s.Node, "command", "run", "include", "env", "secrets", "reads", "writes")
	c := &command{at: s.Place(s.Node), env: map[string]task.Text{}, secrets: map[string]string{}, footprint: task.Footprint{Command: true}}
	for _, n := range s.List(m.Get("include"), "include", mostArguments) {
		c.include(s, n)
	}
	uses := func(key string) (all []task.Use) {
		for _, n := range s.List(m.Get(key), key, mostArguments) {
			all = append(all, task.Use{Thing: task.Thing{Files: s.Text(n, key).Written}, At: s.Place(n)})
		}
		return all
	}
	c.footprint.Reads, c.footprint.Writes = uses("reads"), uses("writes")
	c.readArguments(s, s.Needed(m, "run", `add run: with the program and its arguments, as in run: [python3, model.py, "{date}"]`))
	variable := func(n *plan.Node) string {
		if !variableName.MatchString(n.Written()) { // it is not quoted, since it may be a secret in the wrong place
			s.Fail(n, "this is not the name of an environment variable", "use letters, digits and _")
		}
		return n.Written()
	}
	s.Pairs(m.Get("env"), "env", `{REGION: "{region}"}`, func(name, value *plan.Node) {
		if c.env[variable(name)] = (task.Text{}); value.IsMapping() || value.IsList() || !value.IsEmpty() {
			c.env[name.Written()] = s.Text(value, name.Written())
		}
		if steering.MatchString(name.Written()) && s.Placeholders(value) != nil {
			s.Fail(value, "a value in "+name.Written()+" could choose what is run", "write it out")
		}
	})
	s.Pairs(m.Get("secrets"), "secrets", "{PGPASSWORD: MODEL_PASSWORD}", func(name, from *plan.Node) { c.secrets[variable(name)] = variable(from) })
	if slices.ContainsFunc(c.args, func(a argument) bool { return a.Written == "{"+filesValue+"}" }) {
		c.footprint.Reads = append(c.footprint.Reads, task.Use{Thing: task.NeededFiles, At: c.at})
	}
	return c
}

// include makes a file part of the version.
func (c *command) include(s *task.Source, n *plan.Node) {
	name := filepath.Clean(s.Label(n, "an entry of include"))
	if info, err := os.Stat(filepath.Join(s.Dir, name)); !filepath.IsLocal(name) || err != nil || !info.Mode().IsRegular() {
		s.Fail(n, fault.Quote(name)+" is not a file in the flow's folder", "put it there, so that it is reviewed with the flow; a program that is installed has its full path or a bare name")
	} else if _, err := s.Resolver.Path(filepath.Join(s.Dir, name), false); err != nil {
		s.FailWith(n, err)
	}
	c.own = append(c.own, name)
}

func (c *command) readArguments(s *task.Source, list *plan.Node) {
	if list != nil && !list.IsList() && strings.ContainsAny(strings.TrimSpace(list.Written()), " \n") {
		s.Fail(list, "a command is a list, since no shell takes it apart", `write it as in [python3, model.py, "{date}"]`)
		return
	}
	s = knowing(s, filesValue)
	var sofar line
	for i, n := range s.List(list, "run", mostArguments) {
		a := argument{Text: task.Text{Written: n.Written(), At: s.Place(n)}}
		if i == 0 || n.IsMapping() || n.IsList() || !n.IsEmpty() {
			s.Text(n, "an argument")
			a.isValue = s.Placeholders(n) != nil
		}
		switch c.args = append(c.args, a); {
		case a.isValue && !wholeValue.MatchString(a.Written):
			s.Fail(n, "a value must be a whole argument, so that no program can take it for more", `write it as in [--date, "{date}"], or pass it under env:; write {{ for a brace`)
		case a.isValue && sofar.takesCode():
			s.Fail(n, "this value would be run as a program", "write the program out, and give it the value as a later argument or under env:")
		case a.isValue:
		case i == 0 && strings.Contains(a.Written, "/") && !filepath.IsAbs(a.Written):
			c.include(s, n)
		case i > 0 && (sofar.takesCode() || !c.isData(a.Written)):
			c.includeIfOwn(s, n)
		}
		sofar.add(a.Written)
	}
}

// isData reports whether the task says that it reads or writes a file, which must then not be frozen into the version.
func (c *command) isData(name string) bool {
	return slices.ContainsFunc(slices.Concat(c.footprint.Reads, c.footprint.Writes), func(u task.Use) bool { return filepath.Clean(u.Files) == filepath.Clean(name) })
}

// includeIfOwn is for an argument that may name a script. Otherwise production would run whatever has that name in the home, unreviewed.
func (c *command) includeIfOwn(s *task.Source, n *plan.Node) {
	name := filepath.Clean(n.Written())
	if info, err := os.Stat(filepath.Join(s.Dir, name)); err == nil && info.Mode().IsRegular() && filepath.IsLocal(name) && !slices.Contains(c.own, name) {
		c.include(s, n)
	}
}

// line follows a command's arguments, to tell where the next would be run as code.
type line struct{ begun, awaitsProgram, hasInterpreter, awaitsCode bool }

func (l *line) add(arg string) {
	name, isOption := filepath.Base(arg), strings.HasPrefix(arg, "-")
	switch isProgram := !l.begun || l.awaitsProgram; {
	case isProgram && interpreter.MatchString(name):
		l.awaitsProgram, l.hasInterpreter, l.awaitsCode = false, true, true
	case isProgram:
		l.awaitsProgram = wrapper.MatchString(name) || l.begun && (isOption || setting.MatchString(arg))
	case l.awaitsCode && script.MatchString(arg): // the options after it are its own
		l.hasInterpreter, l.awaitsCode = false, false
	default:
		l.awaitsCode = l.awaitsCode && isOption || l.hasInterpreter && codeOption.MatchString(arg)
	}
	l.begun = true
}

func (l *line) takesCode() bool { return !l.begun || l.awaitsProgram || l.awaitsCode }
