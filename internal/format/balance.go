package format

// MostStatements is how many statements or accounts of one file have their balances reported.
const MostStatements = 10_000

// Statement is what a file says of one account in one currency. Amounts are spelled
// as results are, and dates as 2026-01-31. What the file does not state is "".
type Statement struct {
	Account, Currency    string
	Statement            string // its number
	Line                 int64
	Opening, OpeningDate string
	Closing, ClosingDate string
	Movements            string
	Records              int64
}

// Balances says where a plain table has its balances: in Running, or after the labels Opening and Closing.
type Balances struct {
	// These are the Names of fields. All but Amount may be "".
	Amount, Running, Account, Currency, Date string
	// These stand in where no field gives the account or the currency.
	AccountName, CurrencyCode string
	// Order is OldestFirst, NewestFirst, or "" to go by the rows.
	Order string
	// Opening and Closing are words in the title or the footer.
	Opening, Closing string
}

// The orders in which a running balance is listed.
const (
	OldestFirst = "oldest_first"
	NewestFirst = "newest_first"
)

// IsLabelled reports whether a table's title and footer are wanted for their balances.
func (b *Balances) IsLabelled() bool { return b != nil && b.Opening+b.Closing != "" }

// TitleRow is a row above a table's header or first record.
type TitleRow struct {
	Line  int64
	Cells []string
}
