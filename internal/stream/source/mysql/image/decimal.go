package image

// A decimal is kept in groups of nine digits, outward from the point. These are the bytes for each count of digits.
var groupBytes = [10]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

var powers = [10]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// decimalWidth returns 0 for a type that cannot be.
func decimalWidth(precision, scale int) int {
	if scale > precision {
		return 0
	}
	whole := precision - scale
	return whole/9*4 + groupBytes[whole%9] + scale/9*4 + groupBytes[scale%9]
}

// appendDecimal takes a value of its type's width. The first bit is set if it is
// not negative, and a negative one has all its bits inverted.
func appendDecimal(dst, value []byte, precision, scale int) ([]byte, error) {
	var invert byte
	if value[0]&0x80 == 0 {
		invert, dst = 0xFF, append(dst, '-')
	}
	start, sign := len(dst), byte(0x80)
	for whole, places := precision-scale, scale; whole+places > 0; {
		digits := min(places, 9)
		if whole > 0 {
			digits = (whole-1)%9 + 1
		}
		var group uint64
		for _, b := range value[:groupBytes[digits]] {
			group, sign = group<<8|uint64(b^invert^sign), 0
		}
		if value = value[groupBytes[digits]:]; group >= powers[digits] {
			return nil, ErrDamaged
		}
		if whole > 0 {
			if whole -= digits; len(dst) == start {
				for digits > 0 && group < powers[digits-1] {
					digits--
				}
			}
		} else {
			if places == scale {
				dst = append(zeroIfEmpty(dst, start), '.')
			}
			places -= digits
		}
		dst = appendDigits(dst, group, digits)
	}
	return zeroIfEmpty(dst, start), nil
}

func zeroIfEmpty(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, '0')
	}
	return dst
}

// appendDigits adds the last digits of a number, nine at most.
func appendDigits(dst []byte, n uint64, digits int) []byte {
	dst = append(dst, "000000000"[:digits]...)
	for at := len(dst) - 1; digits > 0 && n > 0; at, digits, n = at-1, digits-1, n/10 {
		dst[at] = byte('0' + n%10)
	}
	return dst
}
