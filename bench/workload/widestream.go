package workload

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
)

// WideColumns are those that the wide plan reads, of the orders and of the ledger.
var WideColumns = [2][]string{
	{"order_no", "merchant", "store", "order_type", "price", "qty", "returned", "rebate", "currency", "method", "trade_date", "voucher", "remark"},
	{"entry_no", "ref", "merchant", "region", "direction", "cash", "credit", "currency", "channel", "book_date", "voucher", "status"},
}

// LiveWidePlan is the wide plan on the tables orders and ledger, less its name and its window.
func LiveWidePlan() string {
	text := strings.TrimPrefix(widePlan(), "name: wide\n")
	for _, side := range []string{"orders", "ledger"} {
		text = strings.Replace(text, "from: "+side+".csv", fmt.Sprintf("from: {table: %s}\n    time: committed", side), 1)
	}
	return text
}

// WideStream gives the rows of Wide some events at a time.
type WideStream struct {
	Seed uint64

	events uint64
	fates  [cancelled + 1]int64
	read   [2]int64
}

// Next returns each side's WideColumns for the next events. The ledger's rows are shuffled among themselves.
func (s *WideStream) Next(events uint64) (rows [2][][]string, err error) {
	var texts [2]bytes.Buffer
	orders, ledger, cells := bufio.NewWriter(&texts[0]), bufio.NewWriter(&texts[1]), make([]string, ledgerColumns)
	for i := range events {
		e := newEvent(s.Seed, s.events+i)
		s.fates[e.fate]++
		s.read[0] += writeOrders(orders, e)
		s.read[1] += writeLedger(ledger, newEvent(s.Seed, s.events+shuffled(i, events)), cells)
	}
	s.events += events
	_, _ = orders.Flush(), ledger.Flush() // a buffer takes all
	headers := [2][]string{strings.Split(ordersHeader, ","), cells}
	for c := range cells {
		cells[c] = ledgerAt[c]
	}
	for side := range rows {
		if rows[side], err = csv.NewReader(&texts[side]).ReadAll(); err != nil {
			return rows, err
		}
		for to, name := range WideColumns[side] { // in the file's order, so no cell is lost
			from := slices.Index(headers[side], name)
			for _, row := range rows[side] {
				row[to] = row[from]
			}
		}
		for i, row := range rows[side] {
			rows[side][i] = row[:len(WideColumns[side])]
		}
	}
	return rows, nil
}

// Truth is that of the rows so far.
func (s *WideStream) Truth() Truth { return wideTruth(s.fates, s.read[0], s.read[1]) }
