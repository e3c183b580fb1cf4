package summary

// Balance is one statement of one account in one currency, as its file gives it.
type Balance struct {
	Account   string `json:"account,omitempty"`
	Currency  string `json:"currency,omitempty"`
	Statement string `json:"statement,omitempty"` // its number, if it has one
	Line      int64  `json:"line,omitempty"`
	// Opening and Closing are "" where the file states none. So are their dates.
	Opening     string `json:"opening,omitempty"`
	OpeningDate string `json:"opening_date,omitempty"`
	Closing     string `json:"closing,omitempty"`
	ClosingDate string `json:"closing_date,omitempty"`
	// Movements is the sum of its Records as they were read, before any cleaning rule.
	Movements string `json:"movements"`
	Records   int64  `json:"records"`
}
