package expr

import (
	"strings"
	"time"
	_ "time/tzdata" // for machines with no zone files

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

const zoneMend = "write a name like 'Asia/Shanghai' or 'UTC', or an offset like '+08:00'"

// loadZone returns nil for an unknown zone, and for names of the machine's own.
func loadZone(name string) *time.Location {
	for _, layout := range [...]string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.ParseInLocation(layout, name, time.UTC); err == nil {
			_, offset := t.Zone()
			return time.FixedZone("", offset)
		}
	}
	// Real zones start with a capital, unlike localtime and the other extras among a machine's zone files.
	if name == "" || name[0] < 'A' || name[0] > 'Z' || strings.HasPrefix(strings.ToLower(name), "local") {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	return zone
}

// zoneCache spares reading a zone's file for every row.
type zoneCache map[string]*time.Location

func (ev *Evaluator) zone(name string) *time.Location {
	const most = 4096 // several times the number of real zones
	zone, ok := ev.zones[name]
	if !ok {
		if ev.zones == nil || len(ev.zones) == most {
			ev.zones = zoneCache{}
		}
		zone = loadZone(name)
		ev.zones[strings.Clone(name)] = zone
	}
	return zone
}

func checkZones(c *checker, e *Expr) {
	for _, arg := range e.Args[1:] {
		if arg.Op == Const && !arg.Value.Null && loadZone(arg.Value.Text) == nil {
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
		instant := instantOf(c.args[0].micros(r), zones[0])
		c.setMoment(r, instant+offsetAt(instant, zones[1]))
	}
}

func offsetAt(instant int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * column.Second
}

// instantOf returns when a zone's clocks showed a time. One that they skipped or
// showed twice takes the offset from before the change; time.Date promises neither.
func instantOf(clock int64, zone *time.Location) int64 {
	before, after := offsetAt(clock-column.Day, zone), offsetAt(clock+column.Day, zone)
	if before != after && offsetAt(clock-before, zone) != before && offsetAt(clock-after, zone) == after {
		return clock - after
	}
	return clock - before
}
