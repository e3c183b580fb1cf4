package books

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
)

func hundredths(n int) string { return big.NewRat(int64(n), 100).FloatString(2) }

// Write saves both sides, and the tables that their owner would have: known accounts, fees and holidays. The truth is in none of them.
func (b *Books) Write(dir string) error {
	ledger := [][]string{{"document", "kind", "customer_no", "customer", "amount", "due", "batch"}}
	for _, r := range b.Rows[Ledger] {
		ledger = append(ledger, []string{r.number, r.kind, r.customer.number, r.customer.name, hundredths(r.Cents), date(r.Day), r.batch})
	}
	bank := [][]string{{"entry", "booked", "channel", "amount", "payer", "account", "reference", "memo"}}
	for _, r := range b.Rows[Bank] {
		bank = append(bank, []string{fmt.Sprintf("E%07d", r.Line-1), date(r.Day), r.kind, hundredths(r.Cents), r.payer, r.account, r.reference, r.memo})
	}
	accounts := [][]string{{"account", "customer_no"}}
	for _, c := range b.customers {
		if c.isKnown {
			accounts = append(accounts, []string{c.account, c.number})
		}
	}
	fees := [][]string{{"channel", "from_amount", "percent", "fixed"}}
	for _, tier := range tariff {
		fees = append(fees, []string{tier.channel, hundredths(tier.from), hundredths(tier.rate), hundredths(tier.fixed)})
	}
	days := [][]string{{"day", "bank_is"}}
	for _, day := range holidays {
		days = append(days, []string{day, "closed"})
	}
	for _, day := range workingWeekends {
		days = append(days, []string{day, "open"})
	}
	err := os.MkdirAll(dir, 0o755)
	for name, records := range map[string][][]string{"ledger": ledger, "bank": bank, "accounts": accounts, "fees": fees, "holidays": days} {
		var text bytes.Buffer
		err = errors.Join(err, csv.NewWriter(&text).WriteAll(records), os.WriteFile(filepath.Join(dir, name+".csv"), text.Bytes(), 0o644))
	}
	return err
}
