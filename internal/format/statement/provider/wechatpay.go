package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/statement"
)

var wechatPay = &statement.Format{
	Name: "wechatpay", Headed: true, Parse: parseWechatPay,
	Columns: own("time:timestamp status order_no refund_no transaction_id refund_id order_amount:money trade_type description"),
}

var wechatPayFunds = &statement.Format{
	Name: "wechatpay-funds", Headed: true, Parse: parseWechatPayFunds,
	Columns: own("time:timestamp type transaction_id flow_id balance:money description"),
}

var wechatTrades = layout{
	kind:  "a WeChat Pay trade bill",
	texts: []string{"商户号", "微信订单号", "商户订单号", "交易类型", "交易状态", "货币种类", "微信退款单号", "商户退款单号", "商品名称"},
	amounts: []string{
		"应结订单金额|总金额", "退款金额", "充值券退款金额|代金券或立减优惠退款金额|企业红包退款金额", "手续费", "订单金额", "申请退款金额",
	},
	times:     []string{"交易时间", "退款申请时间"},
	required:  []string{"交易时间", "微信订单号", "商户订单号", "交易状态", "应结订单金额", "手续费"},
	splitLine: splitAtBackticks, tidy: dropBacktick,
}

// wechatTradeTotals has, for each heading of the summary, the column that it adds up.
var wechatTradeTotals = [][2]string{
	{"总交易单数", "rows"}, {"应结订单总金额|总交易额", "应结订单金额"}, {"退款总金额|总退款金额", "退款金额"},
	{"充值券退款总金额|总代金券或立减优惠退款金额|总企业红包退款金额", "充值券退款金额"},
	{"手续费总金额", "手续费"}, {"订单总金额", "订单金额"}, {"申请退款总金额", "申请退款金额"},
}

var wechatFunds = layout{
	kind:      "a WeChat Pay fund-flow bill",
	texts:     []string{"微信支付业务单号", "资金流水单号", "业务类型", "收支类型", "备注", "业务凭证号"},
	amounts:   []string{"收支金额(元)|收支金额", "账户结余(元)|账户结余"},
	times:     []string{"记账时间"},
	required:  []string{"记账时间", "收支类型", "收支金额(元)"},
	splitLine: splitAtBackticks, tidy: dropBacktick,
}

var wechatFundTotals = [][2]string{
	{"资金流水总笔数", "rows"}, {"收入笔数", "收入 rows"}, {"收入金额", "收入"}, {"支出笔数", "支出 rows"}, {"支出金额", "支出"},
}

// splitAtBackticks reads a line as WeChat wrote it, with no quotes. A spreadsheet may have added some since.
func splitAtBackticks(t *table, line string) []string {
	if strings.HasPrefix(line, "`") {
		if cells := strings.Split(line, t.separator+"`"); len(cells) == len(t.headings) {
			return cells
		}
	}
	return nil
}

var wechatEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, "\\`", "`", `\n`, "\n", `\r`, "\r", `\t`, "\t")

func dropBacktick(text string) string {
	if text = strings.TrimPrefix(text, "`"); strings.Contains(text, `\`) {
		text = wechatEscapes.Replace(text)
	}
	return cell.Trim(text)
}

// sums adds up the columns of a bill, and counts its rows as ones.
type sums map[string]statement.Money

func (s sums) add(name string, amount statement.Money) { s[name] = s[name].Add(amount) }

var one, halfCent = mustMoney("1"), mustMoney("0.005")

func mustMoney(text string) statement.Money {
	m, _ := statement.ParseMoney(text)
	return m
}

// readWechat reads the details, and then holds them to the summary's two rows.
func readWechat(t *table, totals [][2]string, seen sums, detail func() error) error {
	var summary map[string]*place
	checked := false
	err := t.each(func() error {
		switch {
		case checked:
			return statement.Fault(t.Line, "if several bills were joined, list them in from: instead", "there is a row after the summary")
		case summary != nil:
			checked = true
			return checkWechatSummary(t, totals, summary, seen)
		case slices.Contains(t.Cells, totals[0][0]):
			summary = map[string]*place{}
			for _, total := range totals {
				for _, p := range locate(t.Cells, total[:1]) {
					summary[total[0]] = p
				}
			}
			return nil
		}
		seen.add("rows", one)
		return detail()
	})
	if err == nil && !checked {
		return statement.NoTrailer(t.out, t.LastLine(), "its summary ("+totals[0][0]+")")
	}
	return err
}

func checkWechatSummary(t *table, totals [][2]string, summary map[string]*place, seen sums) error {
	like, _, _ := strings.Cut(t.amounts[0], "|")
	for _, total := range totals {
		p, actual := summary[total[0]], seen[total[1]]
		if p == nil {
			continue
		}
		stated, err := t.figure(like, t.cell(p.index))
		if err != nil {
			return err
		}
		// Fees have five decimal places, and their total has two.
		if total[1] == "手续费" && stated.Sub(actual).Abs().Sub(halfCent).Sign() <= 0 {
			continue
		}
		name, _, _ := strings.Cut(total[0], "|")
		if err := statement.CheckSum(t.out, t.Line, "the summary's "+name, stated, actual); err != nil {
			return err
		}
	}
	return nil
}

// wechatID returns an id, for which a bill writes 0 if there is none.
func wechatID(t *table, name string) string {
	if id := t.text(name); id != "0" {
		return id
	}
	return ""
}

func parseWechatPay(in *statement.Input, out statement.Output) error {
	t, err := wechatTrades.open(in, out)
	if err != nil {
		return err
	}
	seen := sums{}
	return readWechat(t, wechatTradeTotals, seen, func() error {
		read := func(name string) statement.Money {
			amount := t.money(name)
			seen.add(name, amount)
			return amount
		}
		settled, refunded, fee := read("应结订单金额"), read("退款金额"), read("手续费")
		ordered, asked := read("订单金额"), read("申请退款金额")
		read("充值券退款金额")
		order, refund, status := t.text("商户订单号"), wechatID(t, "商户退款单号"), strings.ToUpper(t.text("交易状态"))
		row := statement.Row{
			Date: t.moment("交易时间", "", beijing), Amount: settled, Fee: fee.Neg(),
			Currency: cmp.Or(t.text("货币种类"), "CNY"), Reference: order, Account: t.text("商户号"),
		}
		switch status {
		case "SUCCESS":
			t.mustMoney("应结订单金额")
			ordered = cmp.Or(ordered, settled)
		case "REFUND":
			t.mustMoney("退款金额")
			settled = statement.Money{}
			fallthrough
		case "REVOKED":
			row.Amount = cmp.Or(refunded, settled).Abs().Neg()
			row.Date, row.Reference = cmp.Or(t.moment("退款申请时间", "", beijing), row.Date), cmp.Or(refund, order)
			ordered = cmp.Or(asked, row.Amount).Abs().Neg()
		default:
			t.refuse("交易状态", "is not SUCCESS, REFUND or REVOKED", "")
		}
		row.Own = []string{
			row.Date, status, order, refund, t.text("微信订单号"), wechatID(t, "微信退款单号"), ordered.String(), t.text("交易类型"), t.text("商品名称"),
		}
		return t.emit(&row)
	})
}

func parseWechatPayFunds(in *statement.Input, out statement.Output) error {
	t, err := wechatFunds.open(in, out)
	if err != nil {
		return err
	}
	var balances running
	seen := sums{}
	err = readWechat(t, wechatFundTotals, seen, func() error {
		amount, direction := t.mustMoney("收支金额(元)"), t.text("收支类型")
		if direction == "收入" || direction == "支出" {
			seen.add(direction, amount)
			seen.add(direction+" rows", one)
		} else {
			t.refuse("收支类型", "is neither 收入 nor 支出", "")
		}
		if direction == "支出" {
			amount = amount.Neg()
		}
		at, balance := t.moment("记账时间", "", beijing), t.optionalMoney("账户结余(元)")
		balances.add(t, "账户结余(元)", at, "CNY", amount)
		return t.emit(&statement.Row{
			Date: at, Amount: amount, Currency: "CNY", Reference: t.text("业务凭证号"),
			Own: []string{at, t.text("业务类型"), t.text("微信支付业务单号"), t.text("资金流水单号"), balance, t.text("备注")},
		})
	})
	if err != nil {
		return err
	}
	return balances.check(out, "")
}
