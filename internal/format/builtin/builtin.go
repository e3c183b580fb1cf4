// Package builtin lists the formats that a plan can name.
package builtin

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/statement/bank"
	"github.com/tieout/tieout/internal/format/statement/provider"
)

var all = slices.Concat(bank.Formats, provider.Formats)

// Named returns a format, or nil. Case does not matter.
func Named(name string) *statement.Format {
	for _, f := range all {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// Names returns the names of all the formats.
func Names() (names []string) {
	for _, f := range all {
		names = append(names, f.Name)
	}
	return names
}
