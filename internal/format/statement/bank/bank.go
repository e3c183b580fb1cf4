// Package bank reads the statements that banks send.
package bank

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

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
