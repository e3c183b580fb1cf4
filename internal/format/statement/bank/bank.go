// Package bank reads the statements that banks send.
package bank

import "github.com/tieout/tieout/internal/format/statement"

// Formats are the bank formats, in the manual's order.
var Formats = []*statement.Format{}
