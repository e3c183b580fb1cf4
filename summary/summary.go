// Package summary is the content of summary.json: what a run read, what became
// of it, and the totals that prove it. Amounts are exact decimal strings.
// Later versions add fields, and neither remove nor change any.
package summary

// Format is the version of a result folder's layout.
const Format = 1

// FileName is the summary's name in a result folder.
const FileName = "summary.json"

// Summary describes a finished run.
type Summary struct {
	Format int               `json:"tieout_format"`
	Name   string            `json:"name"`
	Date   string            `json:"date,omitempty"`
	Set    map[string]string `json:"set,omitempty"`
	// Partition is the part of the plan's books that was run, such as a province.
	Partition string `json:"partition,omitempty"`
	// TimeZone is the plan's, on whose clock the result shows times. Without one they are in UTC.
	TimeZone string `json:"timezone,omitempty"`
	Plan     Plan   `json:"plan"`
	// Tables are the files of the plan's lookups and calendars.
	Tables []Table `json:"tables,omitempty"`
	// Left and Right are the names of the two Sides.
	Left   string           `json:"left"`
	Right  string           `json:"right"`
	Sides  map[string]*Side `json:"sides"`
	Passes []Pass           `json:"passes"`
	// Bridges has one entry for each currency, and none unless both sides have an amount.
	Bridges []Bridge `json:"bridges"`
	// Causes group the breaks by what would explain them, the largest first.
	Causes   []Cause  `json:"causes"`
	Warnings []string `json:"warnings"`
	Files    []string `json:"files"` // everything in the result folder
	Run      Run      `json:"run"`
}

// Breaks returns the number of breaks on both sides together.
func (s *Summary) Breaks() int64 { return s.Sides[s.Left].Breaks + s.Sides[s.Right].Breaks }

// Plan identifies the plan that was run.
type Plan struct {
	File   string `json:"file"`
	Digest string `json:"digest"` // BLAKE3, in hex
	// Home is where the relative paths of its data started, if that was not its own folder.
	Home string `json:"home,omitempty"`
}

// Table is a file that a lookup or a calendar was read from.
type Table struct {
	Name    string `json:"name"`
	File    string `json:"file"`
	Records int64  `json:"records"`
	Digest  string `json:"digest"` // BLAKE3 of the stored bytes, in hex
}

// Side accounts for one side. The five counts are of input records, and Read
// is the sum of the other four.
type Side struct {
	Read      int64 `json:"read"`
	Rejected  int64 `json:"rejected"`
	Dropped   int64 `json:"dropped"`
	Matched   int64 `json:"matched"`
	Unmatched int64 `json:"unmatched"`
	// Carried counts the open rows of earlier dates, each of which is one record of those read.
	Carried int64 `json:"carried,omitempty"`
	// Held counts the breaks that took part in no pass, because people have decided them in the books.
	Held int64 `json:"held,omitempty"`
	Totals
	// ByCurrency is present if the side has an amount and a currency. Rows whose
	// currency is null are under "".
	ByCurrency map[string]Totals `json:"by_currency,omitempty"`
	// Breaks counts rows after cleaning: records that a sum merged are one break.
	Breaks    int64    `json:"breaks"`
	Reasons   []Reason `json:"breaks_by_reason"`
	Largest   []Break  `json:"largest_breaks"`
	DroppedBy []Drop   `json:"dropped_by_rule"`
	Inputs    []Input  `json:"inputs"`
}

// Totals are a side's amounts. They are nil if it has no amount, or more than one currency.
type Totals struct {
	MatchedAmount   *string `json:"matched_amount"`
	UnmatchedAmount *string `json:"unmatched_amount"`
	TotalAmount     *string `json:"total_amount"`
}

// Money is an amount that is never added across currencies. Amount is nil if
// there are several, or if no amount is known.
type Money struct {
	Amount     *string           `json:"amount"`
	ByCurrency map[string]string `json:"by_currency,omitempty"`
}

// Reason counts a side's breaks of one reason.
type Reason struct {
	Reason string `json:"reason"`
	Breaks int64  `json:"breaks"`
	Money
}

// Break is one of a side's largest breaks, or of its first if it has no amount.
type Break struct {
	Lines       string  `json:"lines"` // shortened if there are many
	Reason      string  `json:"reason"`
	Counterpart string  `json:"counterpart,omitempty"`
	Detail      string  `json:"detail,omitempty"`
	Key         string  `json:"key,omitempty"` // the values by which a counterpart was sought
	Amount      *string `json:"amount"`
	Currency    string  `json:"currency,omitempty"`
}

// Drop counts the records that one rule took out of the run.
type Drop struct {
	Rule    string `json:"rule"`
	Line    int64  `json:"line"` // in the plan
	Records int64  `json:"records"`
	Money
}

// Input describes one file that was read, or one query.
type Input struct {
	File       string `json:"file"`
	Bytes      int64  `json:"bytes"`
	Records    int64  `json:"records"`
	Digest     string `json:"digest"` // BLAKE3 of the stored bytes, in hex
	Separator  string `json:"separator,omitempty"`
	HeaderLine int64  `json:"header_line,omitempty"`
	// FooterLines are those that skip_footer or trailer left out.
	FooterLines []int64 `json:"footer_lines,omitempty"`
	Format      string  `json:"format,omitempty"` // if the plan names one
	Sheet       string  `json:"sheet,omitempty"`
	Member      string  `json:"member,omitempty"` // the file inside an archive
	// Detected is by field, for those whose values showed how they are written.
	Detected map[string]Detected `json:"detected,omitempty"`
	// Balances are those of the file's statements, or of a table whose side has balance:.
	Balances []Balance `json:"balances,omitempty"`
}

// Detected is what a column showed that no setting had said, as a plan would set it.
type Detected struct {
	Decimal    string `json:"decimal,omitempty"`
	DateOrder  string `json:"date_order,omitempty"`
	Debits     string `json:"debits,omitempty"`
	SheetDates bool   `json:"sheet_dates,omitempty"` // some dates were a spreadsheet's day numbers
}

// Pass says what one pass did.
type Pass struct {
	Name    string `json:"name"`
	Matches int64  `json:"matches"`
	PassTotals
	ByCurrency map[string]PassTotals `json:"by_currency,omitempty"`
	// Unequal counts matches whose difference is not zero.
	Unequal int64 `json:"unequal,omitempty"`
	// Disagreeing counts pairs that met where but not agree, and so are breaks.
	Disagreeing int64 `json:"disagreeing,omitempty"`
	// Ambiguous counts rows skipped for having several candidates.
	Ambiguous int64 `json:"ambiguous,omitempty"`
	// CutShort counts rows whose search for candidates a limit ended early.
	CutShort int64 `json:"cut_short,omitempty"`
	// Approximate counts rows in sets too large for the closest pairing to be certain.
	Approximate int64 `json:"approximate,omitempty"`
	// OutOfSteps counts the targets or groups that stayed unmatched because they used up max_steps.
	OutOfSteps int64 `json:"out_of_steps,omitempty"`
	// Suggest marks a pass that only suggests, and Suggestions counts its rows in suggestions.csv.
	Suggest     bool  `json:"suggest,omitempty"`
	Suggestions int64 `json:"suggestions,omitempty"`
	// Offset names the side within which the pass cancels rows, if it does.
	Offset string `json:"offset,omitempty"`
}

// PassTotals are the amounts of a pass's matches. They are nil where a side has
// no amount, or if the matches are in more than one currency.
type PassTotals struct {
	LeftAmount  *string `json:"left_amount"`
	RightAmount *string `json:"right_amount"`
	Difference  *string `json:"difference"`
}

// Bridge leads from the left total to the right: From plus every step is To.
type Bridge struct {
	Currency string `json:"currency,omitempty"`
	From     string `json:"left_total"`
	Steps    []Step `json:"steps"`
	To       string `json:"right_total"`
}

// Step is one line of a bridge.
type Step struct {
	Kind   string `json:"kind"`   // one of the Step constants
	Name   string `json:"name"`   // the side or the pass
	Amount string `json:"amount"` // signed, as it is added
}

// The kinds of step.
const (
	StepBreaks     = "breaks"         // a side's unmatched amount
	StepDifference = "difference"     // a pass's differences
	StepSign       = "opposite_sign"  // a pass's matches, which the right side books with the other sign
	StepCurrency   = "other_currency" // a pass's rows that paired with another currency
)

// Run holds the figures that may differ between two runs of the same job.
type Run struct {
	Started      string  `json:"started"` // RFC 3339
	Seconds      float64 `json:"seconds"`
	Stages       []Stage `json:"stages"`
	Workers      int     `json:"workers"`
	Memory       int64   `json:"memory_bytes"` // the budget
	SpilledBytes int64   `json:"spilled_bytes"`
	Provenance
}

// Stage is the time that one part of a run took.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}
