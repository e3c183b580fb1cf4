package inputs

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/recon/plan"
)

// IsLocal reports whether a source is files on this machine.
func IsLocal(s *plan.Source) bool {
	return s.Query == "" && s.Connection == "" && !s.IsLive() && !location.IsURL(s.Path)
}

var (
	datePlace = regexp.MustCompile(`\{date(?::([^}]*))?\}`)
	anyPlace  = regexp.MustCompile(`\{[^}]*\}`)
	goLayout  = strings.NewReplacer("%F", "2006-01-02", "%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%b", "Jan")
)

// LatestDate returns the last date for which each dated local source of a Partial plan with no date has a file, or "".
func LatestDate(p *plan.Plan) string {
	var common []string
	first := true
	for _, side := range p.Sides {
		for i := range side.Sources {
			if s := &side.Sources[i]; s.IsDated && IsLocal(s) {
				dates := datesOf(p, s)
				if !first {
					dates = slices.DeleteFunc(dates, func(date string) bool { return !slices.Contains(common, date) })
				}
				common, first = dates, false
			}
		}
	}
	if len(common) == 0 {
		return ""
	}
	return slices.Max(common)
}

// datesOf reads the dates out of the names of a source's files.
func datesOf(p *plan.Plan, s *plan.Source) (dates []string) {
	pattern := filepath.FromSlash(s.Pattern)
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(location.EscapeGlob(s.Dir), pattern)
	}
	top, _, _ := strings.Cut(filepath.FromSlash(s.Path), "{")
	if !filepath.IsAbs(top) {
		top = filepath.Join(s.Dir, top+"_")
	}
	if _, err := p.Args.Resolver.Path(top, false); err != nil {
		return nil
	}
	var layouts []string
	shape, wild := "", strings.NewReplacer(`\*`, `[^/]*?`, `\?`, `[^/]`)
	for i, literal := range datePlace.Split(filepath.ToSlash(filepath.Clean("/"+s.Path)), -1) {
		if i > 0 {
			layout := "2006-01-02"
			if given := datePlace.FindAllStringSubmatch(s.Path, i); len(given) == i && given[i-1][1] != "" {
				layout = goLayout.Replace(given[i-1][1])
			}
			layouts, shape = append(layouts, layout), shape+"("+strings.Repeat(".", len([]rune(layout)))+")"
		}
		shape += wild.Replace(regexp.QuoteMeta(anyPlace.ReplaceAllString(literal, "*")))
	}
	names, err := regexp.Compile(shape + "$")
	if err != nil {
		return nil
	}
	paths, _ := filepath.Glob(anyPlace.ReplaceAllStringFunc(pattern, func(place string) string { // a bad pattern finds nothing
		return "*" + strings.Repeat("/*", strings.Count(place, "/"))
	}))
	for _, path := range paths {
		if parts := names.FindStringSubmatch(filepath.ToSlash(path)); parts != nil {
			if day, err := time.Parse(strings.Join(layouts, " "), strings.Join(parts[1:], " ")); err == nil {
				dates = append(dates, day.Format(time.DateOnly))
			}
		}
	}
	return dates
}
