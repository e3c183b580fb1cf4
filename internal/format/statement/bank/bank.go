// Package bank reads the statements that banks send.
package bank

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

// Formats are the bank formats, in the manual's order.
var Formats = []*statement.Format{camt053, mt940, bai2, ofx}

// standIns fill a reference that has no value. As keys they would pair unrelated payments.
var standIns = []string{"NONREF", "NOTPROVIDED", "NOT PROVIDED", "NOREF"}

func reference(written string) string {
	written = strings.TrimSpace(written)
	if slices.ContainsFunc(standIns, func(s string) bool { return strings.EqualFold(s, written) }) {
		return ""
	}
	return written
}

// shortDate reads YYMMDD.
func shortDate(s string) (time.Time, bool) {
	if len(s) != len("060102") {
		return time.Time{}, false
	}
	year, err := time.Parse("06", s[:2])
	if err != nil {
		return time.Time{}, false
	}
	return dayIn(year.Year(), s[2:])
}

// dayIn reads MMDD. Interest is reckoned on months of 30 days, so 30 February is that month's last day.
func dayIn(year int, monthDay string) (time.Time, bool) {
	n, err := strconv.ParseUint(monthDay, 10, 16)
	month, day := time.Month(n/100), int(n%100)
	last := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	ok := err == nil && month >= time.January && month <= time.December && day >= 1 && day <= max(last, 30)
	return time.Date(year, month, min(day, last), 0, 0, 0, 0, time.UTC), ok
}

// declaredText decodes a file as its own header says, unless the side names an encoding.
func declaredText(in *statement.Input, declaration *regexp.Regexp) (io.Reader, error) {
	head, err := in.Head(1 << 10)
	if err != nil {
		return nil, err
	}
	declared := ""
	if m := declaration.FindStringSubmatch(head); m != nil {
		declared = m[len(m)-1]
	}
	if declared == "1252" {
		declared = "windows-1252"
	}
	// A header that could be read is not in UTF-16, unless a byte-order mark said so.
	if _, known := format.EncodingNamed(declared); !known || strings.HasPrefix(strings.ToLower(declared), "utf") {
		declared = ""
	}
	content, err := in.Bytes()
	return stored.Text(content, cmp.Or(in.Options.Encoding, declared)), err
}
