package expr

import (
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

const zoneMend = "write a name like 'Asia/Shanghai' or 'UTC', or an offset like '+08:00'"

// zoneCache spares reading a zone's file for every row.
type zoneCache map[string]*time.Location

func (ev *Evaluator) zone(name string) *time.Location {
	const most = 4096 // several times the number of real zones
	zone, ok := ev.zones[name]
	if !ok {
		if ev.zones == nil || len(ev.zones) == most {
			ev.zones = zoneCache{}
		}
		zone = column.LoadZone(name)
		ev.zones[strings.Clone(name)] = zone
	}
	return zone
}

func checkZones(c *checker, e *Expr) {
	for _, arg := range e.Args[1:] {
		if arg.Op == Const && !arg.Value.Null && column.LoadZone(arg.Value.Text) == nil {
			c.reject(arg, fault.Quote(arg.Value.Text)+" is not a time zone", zoneMend)
		}
	}
}

func convertZone(c call) {
	var zones [2]*time.Location
rows:
	for _, r := range c.rows {
		for i, name := range c.args[1:] {
			if zones[i] == nil || !name.isConstant() {
				if zones[i] = c.zone(name.text(r)); zones[i] == nil {
					c.fail(c.out, r, fault.Quote(name.text(r))+" is not a time zone", zoneMend)
					continue rows
				}
			}
		}
		instant := column.InstantOf(c.args[0].micros(r), zones[0])
		c.setMoment(r, instant+column.OffsetAt(instant, zones[1]))
	}
}
