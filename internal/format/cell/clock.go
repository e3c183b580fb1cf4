package cell

import "github.com/tieout/tieout/internal/column"

// clock is a time of day as it was written.
type clock struct {
	hour, minute, second, micro int
	half                        int  // 1 for AM, 2 for PM, 0 for a 24-hour clock
	east                        int  // minutes ahead of UTC
	zoned                       bool // it says so
}

// sinceMidnight returns the microseconds since the written date began, on its own clock.
func (c *clock) sinceMidnight() (int64, bool) {
	hour := c.hour
	if c.half != 0 {
		if hour > 12 || hour == 0 && c.half == 2 {
			return 0, false
		}
		hour = hour%12 + 12*(c.half-1)
	}
	seconds := (hour*60+c.minute)*60 + c.second
	return int64(seconds)*column.Second + int64(c.micro), hour < 24 && c.minute < 60 && c.second < 60
}

// read reads 9:05, 09:05:07.25 PM +08:00, 090507Z or 9时5分7秒.
func (c *clock) read(t *text) bool {
	first, n := t.digits(6)
	hasSeconds := false
	switch {
	case n == 6:
		c.hour, c.minute, c.second, hasSeconds = first/10000, first/100%100, first%100, true
	case n == 0 || n > 2:
		return false
	case t.take(":"):
		c.hour = first
		if c.minute, n = t.digits(2); n != 2 {
			return false
		}
		if hasSeconds = t.take(":"); hasSeconds {
			if c.second, n = t.digits(2); n != 2 {
				return false
			}
		}
	case t.take("时") || t.take("時"):
		c.hour = first
		if c.minute, n = t.digits(2); n == 0 || !t.take("分") {
			return false
		}
		if c.second, n = t.digits(2); n > 0 && !t.take("秒") {
			return false
		}
	default:
		return false
	}
	if hasSeconds && (t.take(".") || t.take(",")) && !c.readFraction(t) {
		return false
	}
	if *t == "" {
		return true
	}
	t.spaces()
	c.readHalf(t)
	t.spaces()
	return *t == "" || c.readZone(t)
}

// readFraction drops digits past the microsecond.
func (c *clock) readFraction(t *text) bool {
	micro, n := t.digits(6)
	c.micro = micro * int(powersOfTen[6-n])
	*t = (*t)[leading(string(*t), isDigit):]
	return n > 0
}

func (c *clock) readHalf(t *text) bool {
	i := t.takeAny("am", "pm", "a.m.", "p.m.")
	if i >= 0 {
		c.half = 1 + i%2
	}
	return i >= 0
}

// readZone reads Z, UTC or an offset. Names such as CST mean different things
// in different countries, and are refused.
func (c *clock) readZone(t *text) bool {
	if c.zoned = true; t.take("Z") || t.take("z") {
		return true
	}
	named := t.takeAny("utc", "gmt") >= 0
	sign := t.takeAny("+", "-", "\u2212")
	if sign < 0 {
		return named
	}
	hours, n := t.digits(2)
	colon := t.take(":")
	minutes, m := t.digits(2)
	if n == 0 || m == 1 || colon && m == 0 || hours > 18 || minutes > 59 {
		return false
	}
	if c.east = hours*60 + minutes; sign > 0 {
		c.east = -c.east
	}
	return true
}
