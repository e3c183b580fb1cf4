package cases

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

const mendNoCases = "add cases: with a list of them, each with its name:, given: and expect:"

// file is a cases file, and the plan that it tests.
type file struct {
	root *plan.Outline
	plan string
}

// stem returns plan for plan.cases.yaml, and reports whether the name is of that kind.
func stem(path string) (string, bool) {
	ext := filepath.Ext(path)
	rest := strings.TrimSuffix(path, ext)
	inner := filepath.Ext(rest)
	return strings.TrimSuffix(rest, inner), strings.EqualFold(inner, ".cases") && (strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml"))
}

// find reads the cases files that a command line means. A plan is for those that follow it, if any do.
func find(arguments []string) (files []file, err error) {
	if len(arguments) == 0 {
		arguments = []string{"."}
	}
	planPath := ""
	for i, argument := range arguments {
		info, err := os.Stat(argument)
		if err != nil {
			return nil, &fault.Error{Place: fault.Place{File: argument}, Problem: "cannot read this: " + disk.Cause(err).Error(), Mend: "name a plan, a cases file or a folder"}
		}
		var found []file
		switch _, named := stem(argument); {
		case info.IsDir():
			found, err = inFolder(argument, planPath)
		case named || holdsCases(argument) || planPath != "" && !isPlan(argument):
			found, err = open([]string{argument}, planPath)
		case i+1 < len(arguments) && !isPlan(arguments[i+1]):
			planPath = argument
		default:
			planPath = ""
			found, err = beside(argument)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func holdsCases(path string) bool { return hasKey(path, "cases") }
func isPlan(path string) bool     { return hasKey(path, "sides") }

func hasKey(path, key string) bool {
	root, err := plan.ReadOutline(path, "")
	return err == nil && get(root, key) != nil
}

func inFolder(dir, planPath string) ([]file, error) {
	var paths []string
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path = filepath.Clean(path)
		hidden := strings.HasPrefix(e.Name(), ".") && path != filepath.Clean(dir)
		if _, named := stem(path); named && !hidden && !e.IsDir() {
			paths = append(paths, path)
		} else if hidden && e.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, &fault.Error{Place: fault.Place{File: dir}, Problem: "there are no cases in this folder or below it", Mend: "write those of plan.yaml in plan.cases.yaml, beside it"}
	}
	return open(paths, planPath)
}

// beside returns the files in a plan's folder that test it.
func beside(planPath string) ([]file, error) {
	entries, err := os.ReadDir(filepath.Dir(planPath))
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, e := range entries {
		if _, named := stem(e.Name()); named && !strings.HasPrefix(e.Name(), ".") {
			paths = append(paths, filepath.Join(filepath.Dir(planPath), e.Name()))
		}
	}
	files, err := open(paths, "")
	files = slices.DeleteFunc(files, func(f file) bool { return f.plan != filepath.Clean(planPath) })
	if err == nil && len(files) == 0 {
		err = &fault.Error{
			Place: fault.Place{File: planPath}, Problem: "this plan has no cases",
			Mend: "write them in " + strings.TrimSuffix(planPath, filepath.Ext(planPath)) + ".cases.yaml, or name their file after the plan",
		}
	}
	return files, err
}

func open(paths []string, planPath string) (files []file, err error) {
	for _, path := range paths {
		f := file{plan: planPath}
		if f.root, err = plan.ReadOutline(path, mendNoCases); err != nil {
			return nil, err
		}
		if f.plan == "" {
			f.plan = planOf(path, f.root)
		}
		files = append(files, f)
	}
	return files, nil
}

func planOf(path string, root *plan.Outline) string {
	if named := get(root, "plan"); named != nil {
		return near(path, named.Text)
	}
	name, _ := stem(filepath.Clean(path))
	if _, err := os.Stat(name + ".yml"); err == nil {
		return name + ".yml"
	}
	return name + ".yaml"
}

// near resolves a path that a file gives.
func near(file, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}
