package provider

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/tieout/tieout/internal/format/statement"
)

var alipay = &statement.Format{
	Name: "alipay", Headed: true, Encoding: "gb18030", Member: alipayMember("账务明细"), Parse: parseAlipay,
	Columns: own("time:timestamp type order_no refund_no transaction_id order_amount:money profit_share:money store description"),
}

var alipayFunds = &statement.Format{
	Name: "alipay-funds", Headed: true, Encoding: "gb18030", Member: alipayMember("业务明细"), Parse: parseAlipayFunds,
	Columns: own("time:timestamp type transaction_id flow_id balance:money counterparty description"),
}

// alipayMember passes over the summaries, and the other kind of bill.
func alipayMember(other string) func(string) bool {
	return func(name string) bool { return !strings.Contains(name, "汇总") && !strings.Contains(name, other) }
}

var alipayTrades = layout{
	kind:     "an Alipay merchant's trade bill",
	texts:    []string{"支付宝交易号", "商户订单号", "业务类型", "商品名称", "门店编号", "退款批次号/请求号"},
	amounts:  []string{"商家实收(元)", "订单金额(元)", "服务费(元)", "分润(元)"},
	times:    []string{"完成时间"},
	required: []string{"支付宝交易号", "商户订单号", "业务类型", "完成时间", "商家实收(元)"},
}

var alipayMovements = layout{
	kind:     "an Alipay merchant's account bill",
	texts:    []string{"账务流水号", "业务流水号", "商户订单号", "商品名称", "对方账号", "业务类型", "备注"},
	amounts:  []string{"收入金额(+元)", "支出金额(-元)", "账户余额(元)"},
	times:    []string{"发生时间"},
	required: []string{"账务流水号", "发生时间", "收入金额(+元)", "支出金额(-元)"},
}

var (
	alipayAccount = regexp.MustCompile(`#账号\s*:\s*\[([^\]]*)\]`)
	alipayTotal   = regexp.MustCompile(`^#(交易|退款|收入|支出)合计\s*:\s*(\d+)\s*笔[^共]*共\s*([^元]*?)\s*元`)
)

// alipayBill is a table between comment lines, the last of which count and total each kind of row.
type alipayBill struct {
	*table
	account string
	counts  map[string]int64
	totals  sums
}

func openAlipay(l *layout, in *statement.Input, out statement.Output) (*alipayBill, error) {
	head, err := in.Head(8 << 10)
	if err != nil {
		return nil, err
	}
	b := &alipayBill{counts: map[string]int64{}, totals: sums{}}
	if b.table, err = l.open(in, out); err != nil && strings.Contains(head, "收/支") {
		return nil, statement.Fault(0, "read it as a table instead, with encoding: gb18030 and fields:",
			"the file is the export of a personal Alipay wallet, not %s", l.kind)
	}
	if m := alipayAccount.FindStringSubmatch(width.Narrow.String(head)); m != nil {
		b.account = m[1]
	}
	return b, err
}

func (b *alipayBill) count(kind string, amount statement.Money) {
	b.counts[kind]++
	b.totals.add(kind, amount)
}

func (b *alipayBill) read(kinds [2]string, detail func() error) error {
	stated := map[string]bool{}
	err := b.each(func() error {
		if !strings.HasPrefix(b.Cells[0], "#") {
			if len(stated) > 0 {
				return statement.Fault(b.Line, "if several bills were joined, list them in from: instead", "there is a row after the totals")
			}
			return detail()
		}
		m := alipayTotal.FindStringSubmatch(width.Narrow.String(strings.Join(b.Cells, ",")))
		if m == nil {
			return nil
		}
		stated[m[1]] = true
		count, _ := strconv.ParseInt(m[2], 10, 64)
		total, err := b.figure(b.amounts[0], m[3])
		if m[1] == kinds[1] {
			total = total.Abs().Neg()
		}
		if err == nil {
			err = statement.CheckCount(b.out, b.Line, "the count in "+m[1]+"合计", count, b.counts[m[1]])
		}
		if err == nil {
			err = statement.CheckSum(b.out, b.Line, "the total in "+m[1]+"合计", total, b.totals[m[1]])
		}
		return err
	})
	for _, kind := range kinds {
		if err == nil && !stated[kind] {
			return statement.NoTrailer(b.out, b.LastLine(), "its line #"+kind+"合计")
		}
	}
	return err
}

func parseAlipay(in *statement.Input, out statement.Output) error {
	b, err := openAlipay(&alipayTrades, in, out)
	if err != nil {
		return err
	}
	return b.read([2]string{"交易", "退款"}, func() error {
		kind, order, refund := b.text("业务类型"), b.text("商户订单号"), b.text("退款批次号/请求号")
		row := statement.Row{
			Date: b.moment("完成时间", "", beijing), Amount: b.mustMoney("商家实收(元)"), Fee: b.money("服务费(元)"),
			Currency: "CNY", Reference: order, Account: b.account,
		}
		switch kind {
		case "交易":
			row.Fee = row.Fee.Abs().Neg()
		case "退款":
			row.Amount, row.Reference = row.Amount.Abs().Neg(), cmp.Or(refund, order)
		default:
			b.refuse("业务类型", "is neither 交易 nor 退款", "")
			return b.emit(&row)
		}
		b.count(kind, row.Amount)
		row.Own = []string{
			row.Date, kind, order, refund, b.text("支付宝交易号"), b.optionalMoney("订单金额(元)"), b.optionalMoney("分润(元)"), b.text("门店编号"), b.text("商品名称"),
		}
		return b.emit(&row)
	})
}

func parseAlipayFunds(in *statement.Input, out statement.Output) error {
	b, err := openAlipay(&alipayMovements, in, out)
	if err != nil {
		return err
	}
	var balances running
	err = b.read([2]string{"收入", "支出"}, func() error {
		income, outgo := b.money("收入金额(+元)"), b.money("支出金额(-元)").Abs().Neg()
		if outgo.Sign() != 0 {
			b.count("支出", outgo)
		}
		if income.Sign() != 0 || outgo.Sign() == 0 {
			b.count("收入", income)
		}
		at, amount, balance := b.moment("发生时间", "", beijing), income.Add(outgo), b.optionalMoney("账户余额(元)")
		balances.add(b.table, "账户余额(元)", at, "CNY", amount)
		return b.emit(&statement.Row{
			Date: at, Amount: amount, Currency: "CNY", Reference: b.text("商户订单号"), Account: b.account,
			Own: []string{at, b.text("业务类型"), b.text("业务流水号"), b.text("账务流水号"), balance, b.text("对方账号"), cmp.Or(b.text("商品名称"), b.text("备注"))},
		})
	})
	if err != nil {
		return err
	}
	return balances.check(out, b.account)
}
