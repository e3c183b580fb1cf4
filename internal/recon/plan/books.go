package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
)

// Keeping is what a plan says about its books. A run without books ignores it.
type Keeping struct {
	// Partition is the plan's, with the run's values filled in, or else Args.Partition.
	Partition string
	// Rules are, by side, the rules for its open breaks, in the order written.
	Rules [2][]*BreakRule

	grace    int64
	calendar *workdays.Calendar // nil if every day counts
}

// Due returns the first business date on which a break of some date is no longer pending. Both are days since 1970.
func (k *Keeping) Due(day int64) int64 {
	if k.calendar == nil {
		return day + k.grace
	}
	// Beyond its years a calendar still knows its weekends, and a run must not stop for want of a date.
	const farthest = 1 << 22
	want := k.calendar.Number(day) + k.grace
	return day + int64(sort.Search(farthest, func(i int) bool { return k.calendar.Number(day+int64(i)) >= want }))
}

const maxGrace = 3660 // days

var graceForm = regexp.MustCompile(`(?i)^(\d+)\s*(?:d|days?|(h|hours?)|((?:business|working)\s+days?)(?:\s+on\s+(.+))?)?$`)

// readGrace comes after the calendars.
func (l *loader) readGrace(n *node, k *Keeping) {
	text := strings.TrimSpace(l.text(n, "grace"))
	if text == "" {
		return
	}
	refuse := func(mend string) { l.fail(l.place(n), "grace cannot be "+fault.Quote(text), mend) }
	found := graceForm.FindStringSubmatch(text)
	if found == nil {
		refuse("write a number of days, as in 2, 2 days, 2 business days, or 2 business days on CALENDAR")
		return
	}
	k.grace, _ = strconv.ParseInt(found[1], 10, 64) // too large a number gives the largest
	inHours, inBusinessDays, calendar := found[2] != "", found[3] != "", strings.Trim(found[4], `'"`)
	hours := k.grace
	if inHours {
		k.grace /= 24
	}
	switch {
	case k.grace > maxGrace:
		refuse(fmt.Sprintf("write at most %d days", maxGrace))
	case inHours && hours%24 != 0:
		refuse(fmt.Sprintf("breaks age by whole business dates, so write a number of days, such as %d", k.grace+1))
	case inBusinessDays:
		l.countBusinessDays(n, calendar, k)
	}
}

func (l *loader) countBusinessDays(n *node, name string, k *Keeping) {
	c, err := l.Calendar(name)
	if err != nil {
		if name == "" {
			err.Mend = fmt.Sprintf("write %s on %s", strings.TrimSpace(n.text), slices.Min(slices.Collect(maps.Keys(l.calendars))))
		}
		l.fail(l.place(n), err.Problem, err.Mend)
	}
	k.calendar = c
	if day, err := column.ParseDate(l.args.Date); err == nil && c != nil && (!c.Covers(day) || !c.Covers(k.Due(day))) {
		l.warn(l.place(n), fmt.Sprintf("the grace from %s runs outside the years of the calendar %s, where only its weekends are known", l.args.Date, fault.Quote(c.Name)),
			"add the holidays of that year")
	}
}
