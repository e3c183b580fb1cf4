package summary

// Cause is a group of breaks that one thing would explain. Every break is in
// exactly one, so the last is of the kind CauseUnexplained if any are left over.
type Cause struct {
	Kind     string `json:"kind"` // one of the Cause constants
	Sentence string `json:"sentence"`
	Breaks   int64  `json:"breaks"` // rows, on both sides together
	// Money is what is at stake: the total of rows that stand alone, the amount
	// that pairs agree on, or else their net difference without its sign.
	Money
	// Sides has those with such breaks. Over all causes, these add up to a side's own figures.
	Sides    map[string]CauseSide `json:"sides"`
	Examples []Example            `json:"examples"` // the earliest few
}

// CauseSide counts one side's breaks of one cause.
type CauseSide struct {
	Breaks int64 `json:"breaks"`
	Money
}

// Example names a break of some cause, and the row of the other side that shares it.
type Example struct {
	Side        string `json:"side"`
	Lines       string `json:"lines"`
	Counterpart string `json:"counterpart,omitempty"`
}

// The kinds of cause.
const (
	CauseFee                 = "fee"
	CauseRate                = "rate"
	CauseRateAndFee          = "rate_and_fee"
	CauseSign                = "sign"
	CauseFactor              = "factor"
	CauseTransposedAmount    = "transposed_amount"
	CauseTransposedReference = "transposed_reference"
	CauseCutOff              = "cut_off"    // a day apart, or beyond the end of the other side's period
	CauseDateShift           = "date_shift" // apart by any other constant time
	CauseDuplicate           = "duplicate"
	CauseMissing             = "missing" // every row with one value of a field, or in one hour
	CauseUnexplained         = "unexplained"
)
