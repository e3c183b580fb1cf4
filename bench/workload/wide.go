package workload

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
)

// Wide writes the shape of a production job: orders of 19 columns against a
// shuffled ledger of 127, with about as many rows on each side as asked for.
func Wide(dir string, rows, seed uint64) error {
	var fates [cancelled + 1]int64
	var ordersRead, ledgerRead int64
	err := writeFiles(dir, map[string]func(*bufio.Writer){
		"orders.csv": func(w *bufio.Writer) {
			w.WriteString(ordersHeader + "\n")
			for i := range rows {
				e := newEvent(seed, i)
				fates[e.fate]++
				ordersRead += writeOrders(w, e)
			}
		},
		"ledger.csv": func(w *bufio.Writer) {
			cells := make([]string, ledgerColumns)
			for c := range cells {
				if cells[c] = ledgerAt[c]; cells[c] == "" {
					cells[c] = fmt.Sprintf("attr%03d", c)
				}
			}
			w.WriteString(strings.Join(cells, ",") + "\n")
			for i := range rows {
				ledgerRead += writeLedger(w, newEvent(seed, shuffled(i, rows)), cells)
			}
		},
		PlanFile: func(w *bufio.Writer) { w.WriteString(widePlan()) },
	})
	if err != nil {
		return err
	}
	return wideTruth(fates, ordersRead, ledgerRead).write(dir)
}

func wideTruth(fates [cancelled + 1]int64, ordersRead, ledgerRead int64) Truth {
	return Truth{
		Read: Counts{"orders": ordersRead, "ledger": ledgerRead},
		Passes: Counts{
			"exact": fates[exact] + fates[split] + fates[resent], "near": fates[near],
			"refund": fates[refund], "voucher": fates[unreferenced],
		},
		Breaks: Counts{"orders": fates[wrongAmount] + fates[ordersOnly], "ledger": fates[wrongAmount] + fates[ledgerOnly]},
	}
}

const (
	stores        = 640
	channels      = 55
	ledgerColumns = 127
	ordersHeader  = "order_no,merchant,store,order_type,price,qty,returned,rebate,list_total,currency,method,trade_date,trade_time,voucher,serial,remark,client,operator,level"
)

// fate is what a correct reconciliation makes of one business event.
type fate int

const (
	exact        fate = iota
	split             // two order lines that the sum rule joins; matches in pass 1
	resent            // the ledger row arrives twice; dedupe removes one
	near              // off by up to 0.05
	refund            // opposite sign
	unreferenced      // no order number in the ledger; found by voucher and date
	wrongAmount
	ordersOnly
	ledgerOnly
	cancelled // dropped by a rule on each side
)

var fateByPercentile = func() (t []fate) {
	for f, n := range []int{83, 2, 1, 4, 4, 2, 1, 1, 1, 1} {
		for range n {
			t = append(t, fate(f))
		}
	}
	return t
}()

type event struct {
	id, noise                     uint64
	fate                          fate
	merchant, store, channel, day int
	price, qty, returned, rebate  int
}

func (e event) net() int { return e.price*(e.qty-e.returned) - e.rebate }

func newEvent(seed, i uint64) event {
	h := mix(seed<<40 + i + 1)
	draw := func(n int) int { h = mix(h + 0x9e3779b97f4a7c15); return int(h % uint64(n)) }
	return event{
		id: i, fate: fateByPercentile[draw(100)],
		merchant: draw(5000), store: draw(stores), channel: draw(channels), day: 1 + draw(25),
		price: 500 + draw(90000), qty: 2 + draw(4), returned: draw(2), rebate: draw(200), noise: h,
	}
}

func region(store int) string   { return fmt.Sprintf("R%02d", store*7%31) }
func method(channel int) string { return fmt.Sprintf("M%d", channel%9) }
func orderNo(e event) string    { return fmt.Sprintf("%016d", e.id*7919+1) }
func voucher(e event) string    { return fmt.Sprintf("V%011d", e.id*13+5) }
func date(day int) string       { return fmt.Sprintf("2026-11-%02d", day) }

func writeOrders(w *bufio.Writer, e event) (rows int64) {
	if e.fate == ledgerOnly {
		return 0
	}
	kind, remark := "XS01", "门店自提"
	switch {
	case e.fate == refund:
		kind = "TH01"
	case e.fate == cancelled:
		remark = "系统重复下单已取消"
	case e.noise%50 == 0:
		remark = `"gift, wrap as ""fragile"""`
	}
	line := func(price, rebate int) {
		rows++
		fmt.Fprintf(w, "%s,B%05d,S%04d,%s,%s,%d,%d,%s,%s,cny,%s,%s,%02d:%02d:%02d,%s,%d,%s,app,u%d,%d\n",
			orderNo(e), e.merchant, e.store, kind, money(price), e.qty, e.returned, money(rebate),
			money(price*e.qty), method(e.channel), date(e.day), e.noise%24, e.noise>>8%60, e.noise>>16%60,
			voucher(e), e.noise>>24%1000000, remark, e.noise>>32%900, e.noise>>44%10)
	}
	if e.fate == split {
		line(300, 0)
		line(e.price-300, e.rebate)
	} else {
		line(e.price, e.rebate)
	}
	return rows
}

// ledgerAt places the columns that the plan reads; the rest are filler.
var ledgerAt = map[int]string{
	0: "entry_no", 3: "ref", 9: "merchant", 17: "region", 26: "direction", 41: "cash", 42: "credit",
	58: "currency", 66: "channel", 79: "book_date", 95: "voucher", 110: "status", 121: "memo",
}

var fillers = []string{"", "0", "N", "0.00", "", "1001", "Y", "20261101", "华东", "A7731", "", "CN", "88.10", "system", "3", "T20260417093"}

func writeLedger(w *bufio.Writer, e event, cells []string) (rows int64) {
	if e.fate == ordersOnly {
		return 0
	}
	ref, direction, paid, day, status, memo := "PAY-"+orderNo(e), "in", e.net(), e.day, "posted", "ok"
	switch e.fate {
	case near:
		paid += 1 + int(e.noise%5)
	case refund:
		direction, paid = "out", -paid+int(e.noise%2)
	case unreferenced:
		ref, day = "", day+int(e.noise%3)
	case wrongAmount:
		paid += 100
	case cancelled:
		status = "void"
	}
	if e.noise%40 == 0 {
		memo = `"manual, see note"`
	}
	credit := int(e.noise >> 20 % 100)
	for c := range cells {
		cells[c] = fillers[mix(e.noise+uint64(c))%uint64(len(fillers))]
	}
	cells[0], cells[3], cells[9] = "E"+strconv.FormatUint(e.id+1e10, 10), ref, fmt.Sprintf("B%05d", e.merchant)
	cells[17], cells[26], cells[41], cells[42] = region(e.store), direction, money(paid-credit), money(credit)
	cells[58], cells[66], cells[79] = "CNY", fmt.Sprintf("C%02d", e.channel), date(day)
	cells[95], cells[110], cells[121] = voucher(e), status, memo
	line := strings.Join(cells, ",") + "\n"
	for rows = 0; rows == 0 || e.fate == resent && rows == 1; rows++ {
		w.WriteString(line)
	}
	return rows
}
