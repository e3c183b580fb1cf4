package result

import (
	"cmp"
	"sort"
	"strings"
)

// Name returns the name of the record at a place in file order, as the tables spell it.
func (n *Names) Name(order int64) string { return string(n.appendName(nil, order)) }

// Order is the inverse of Name, and accepts no other spelling. It needs Last.
// The place that it returns may hold no record, as a header's line does.
func (n *Names) Order(name string) (order int64, ok bool) {
	if number, found := strings.CutPrefix(name, carriedPrefix); found && n.Carried > 0 {
		order, rest := leadingNumber(number)
		return order, order > 0 && order <= n.Carried && rest == ""
	}
	i := 0
	if n.Several {
		cut := strings.LastIndexByte(name, ':') + 1
		if i, ok = n.byPrefix[name[:cut]]; !ok {
			return 0, false
		}
		name = name[cut:]
	}
	line, rest := leadingNumber(name)
	nth := int64(1)
	if after, found := strings.CutPrefix(rest, "."); found {
		if nth, rest = leadingNumber(after); nth < 2 {
			return 0, false
		}
	}
	if line == 0 || rest != "" || i >= len(n.files) {
		return 0, false
	}
	f, end := &n.files[i], n.Last
	if i+1 < len(n.files) {
		end = n.files[i+1].base
	}
	if f.locator == nil {
		return f.base + line, nth == 1 && f.base+line <= end
	}
	past, found := sort.Find(int(end-f.base), func(past int) int {
		l, k := f.locator.Locate(int64(past) + 1)
		return cmp.Or(cmp.Compare(line, l), cmp.Compare(nth, k))
	})
	return f.base + int64(past) + 1, found
}

// leadingNumber reads a number with no sign and no leading zero, or returns 0.
func leadingNumber(text string) (n int64, rest string) {
	const mostDigits = 15
	i := 0
	for ; i < min(len(text), mostDigits) && text[i]-'0' <= 9 && text[0] != '0'; i++ {
		n = 10*n + int64(text[i]-'0')
	}
	return n, text[i:]
}
