package image

import "time"

// ZeroInstant is the TIMESTAMP that stands for none.
const ZeroInstant = "0000-00-00 00:00:00"

func appendPair(dst []byte, before byte, n uint64) []byte {
	return append(dst, before, byte('0'+n/10%10), byte('0'+n%10))
}

func appendDate(dst []byte, year, month, day uint64) []byte {
	return appendPair(appendPair(appendDigits(dst, year, 4), '-', month), '-', day)
}

// appendClock takes hours, minutes and seconds in ten, six and six bits.
func appendClock(dst []byte, clock uint64) []byte {
	hours, digits := clock>>12&1023, 2
	if hours > 99 {
		digits = 3
	}
	return appendPair(appendPair(appendDigits(dst, hours, digits), ':', clock>>6&63), ':', clock&63)
}

// appendDay takes a date and a time as one number, and adds the date.
func appendDay(dst []byte, n uint64) []byte {
	months := n >> 22
	return appendDate(dst, months/13, months%13, n>>17&31)
}

func appendDatetime(dst []byte, n uint64) []byte {
	return appendClock(append(appendDay(dst, n), ' '), n&(1<<17-1))
}

// micros scales a fraction, each of whose bytes holds two places.
func micros(fraction uint64, bytes int) uint64 { return fraction * powers[6-2*bytes] }

func appendFraction(dst []byte, micros uint64) []byte {
	if micros == 0 {
		return dst
	}
	digits := 6
	for ; micros%10 == 0 && digits > 1; micros /= 10 {
		digits--
	}
	return appendDigits(append(dst, '.'), micros, digits)
}

func appendTime(dst, value []byte) []byte {
	n, spare := int64(BigEndian(value))-1<<(8*len(value)-1), len(value)-3
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	return appendFraction(appendClock(dst, uint64(n)>>(8*spare)), micros(uint64(n)&(1<<(8*spare)-1), spare))
}

func appendInstant(dst, value []byte) []byte {
	seconds, fraction := BigEndian(value[:4]), micros(BigEndian(value[4:]), len(value)-4)
	if seconds == 0 && fraction == 0 {
		return append(dst, ZeroInstant...)
	}
	year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
	dst = appendDate(dst, uint64(year), uint64(month), uint64(day))
	dst = appendPair(appendPair(appendPair(dst, 'T', seconds/3600%24), ':', seconds/60%60), ':', seconds%60)
	return append(appendFraction(dst, fraction), 'Z')
}
