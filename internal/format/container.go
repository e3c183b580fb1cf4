package format

import "slices"

// The containers, as a plan names them.
const (
	CSV     = "csv"
	XLSX    = "xlsx"
	Fixed   = "fixed"
	JSONL   = "jsonl"
	Parquet = "parquet"
)

// Containers lists them.
var Containers = []string{CSV, XLSX, Fixed, JSONL, Parquet}

// Unfit returns the first setting, by its name in a plan, that means nothing to
// a container. Any other name stands for the built-in formats.
func (o Options) Unfit(container string) string {
	const builtIn = "built-in"
	if !slices.Contains(Containers, container) {
		container = builtIn
	}
	rows := []string{CSV, XLSX, Fixed}
	for _, setting := range []struct {
		name  string
		isSet bool
		fits  []string
	}{
		{"separator", o.Separator != "", []string{CSV, builtIn}},
		{"sheet", o.Sheet != "", []string{XLSX}},
		{"range", o.Range != "", []string{XLSX}},
		{"widths", o.Widths != "", []string{Fixed}},
		{"header", o.NoHeader, rows},
		{"skip_rows", o.SkipRows > 0, rows},
		{"trailer", o.Trailer != nil, rows},
		{"balance", o.Balances != nil, Containers},
		{"balance", o.Balances.IsLabelled(), rows},
		{"skip_footer", o.SkipFooter > 0, rows},
		{"continue_if_empty", o.Continued != "", rows},
		{"batches", o.SplitBatches, []string{builtIn}},
	} {
		if setting.isSet && !slices.Contains(setting.fits, container) {
			return setting.name
		}
	}
	return ""
}
