package daily_test

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/status"
)

func (d *desk) status() *status.Plan {
	d.Helper()
	r, err := status.Of(d.Context(), d.Session, status.Options{})
	must(d, err)
	return r.Plans[0]
}

func TestStatusFollowsSidesThatChangePlaces(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2", "")
	lines := strings.Split(exact, "\n")
	lines[2], lines[3] = lines[3], lines[2]
	d.plan = strings.Join(lines, "\n")
	d.run(2, "", "a,1")
	if p := d.status(); p.Sides != [2]string{"bank", "shop"} || p.Dates[0].Rows != [2]int64{0, 2} || p.Dates[1].Rows != [2]int64{1, 0} {
		t.Errorf("%q have %v, and then %v", p.Sides, p.Dates[0].Rows, p.Dates[1].Rows)
	}
}

func TestANewPartitionShowsItsPlansClose(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	d.close(1)
	d.args.Partition = "north"
	d.run(2, "a,1", "")
	if got := d.status().ClosedThrough; got != date(1) {
		t.Errorf("the plan is closed through %q", got)
	}
}
