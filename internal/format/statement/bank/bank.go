// Package bank reads the statements that banks send.
package bank

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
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
