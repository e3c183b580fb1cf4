// Package provider reads the bills and reports of payment providers.
package provider

import "github.com/tieout/tieout/internal/format/statement"

// Formats are the providers' formats, in the manual's order.
var Formats = []*statement.Format{}
