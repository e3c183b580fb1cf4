package books

import "fmt"

// The ledger's documents, and the bank's channels.
const (
	invoice, creditNote, sale, reversal      = "invoice", "credit note", "sale", "reversal"
	transfer, card, wire, settlement, charge = "transfer", "card", "wire", "settlement", "charge"
)

// cases are the things that happen, by how often. A subscription makes several matches.
var cases = odds[func(*Books)]{
	{690, (*Books).single},
	{22, (*Books).subscription},
	{50, (*Books).cardPayment},
	{30, (*Books).wirePayment},
	{6, (*Books).batch},
	{40, (*Books).instalments},
	{60, (*Books).severalInvoices},
	{20, (*Books).returnedPayment},
	{10, (*Books).reversedPosting},
}

func (b *Books) post(kind string, c *customer, day, cents int) *Row {
	return b.add(Ledger, &Row{kind: kind, customer: c, Day: day, Cents: cents})
}

func (b *Books) anyInvoice() *Row { return b.post(invoice, b.anyCustomer(), b.anyDay(), b.anyAmount()) }

// receive books a payment that quotes some documents, in the given way.
func (b *Books) receive(channel string, c *customer, day, cents int, how quoting, documents ...*Row) *Row {
	row := b.add(Bank, &Row{kind: channel, customer: c, Day: day, Cents: cents})
	row.describe = func() {
		row.payer, row.account = b.payer(c, channel)
		row.reference, row.memo = b.quote(how, c, documents)
	}
	return row
}

func (b *Books) pay(kind, channel string, due *Row, cents int, how quoting) {
	b.match(kind, []*Row{due}, []*Row{b.receive(channel, due.customer, b.bookingDay(due.Day), cents, how, due)})
}

func (b *Books) single() {
	due, how := b.anyInvoice(), b.anyQuoting()
	b.pay("reference "+string(how), transfer, due, due.Cents, how)
}

// subscription is one of a few prices, each week or month. A standing order goes on quoting its first invoice.
func (b *Books) subscription() {
	c, cents := b.anyCustomer(), pick(b, listPrices[:6])
	every, habit := choose(b, odds[int]{{75, 30}, {25, 7}}), choose(b, odds[string]{{30, "quotes"}, {45, "silent"}, {25, "stale"}})
	var first *Row
	for day := firstDue + b.IntN(every); day <= lastDue; day += every {
		due := b.post(invoice, c, day, cents)
		if first == nil {
			first = due
		}
		how, quoted := exact, due
		switch habit {
		case "silent":
			how = missing
		case "stale":
			quoted = first
		}
		b.match("recurring amount", []*Row{due}, []*Row{b.receive(transfer, c, later(day, b.IntN(3)), cents, how, quoted)})
	}
}

// tariff is the published fees: a channel's rate in hundredths of a percent, and its fixed part, from an amount on.
var tariff = []struct {
	channel           string
	from, rate, fixed int
}{{card, 0, 120, 30}, {card, 100_000, 90, 30}, {card, 1_000_000, 60, 0}, {settlement, 0, 38, 0}}

func fee(channel string, cents int) (fee int) {
	for _, tier := range tariff {
		if tier.channel == channel && cents >= tier.from {
			fee = (cents*tier.rate+5000)/10000 + tier.fixed
		}
	}
	return fee
}

// cardPayment arrives less the tariff, which the acquirer sometimes rounds its own way.
func (b *Books) cardPayment() {
	due := b.anyInvoice()
	b.pay("card fee", card, due, due.Cents-fee(card, due.Cents)+choose(b, odds[int]{{90, 0}, {5, 1}, {5, -1}}), b.anyQuoting())
}

// wirePayment loses whatever the banks on the way have taken, which no file lists.
func (b *Books) wirePayment() {
	due := b.post(invoice, b.anyCustomer(), b.anyDay(), 50_000+b.anyAmount())
	b.pay("wire fee", wire, due, due.Cents-choose(b, odds[int]{{60, 500 * b.between(3, 30)}, {40, b.between(1500, 18000)}}), b.anyQuoting())
}

// batch is a till's sales and refunds, paid out together less a fee on each.
func (b *Books) batch() {
	b.batches++
	day, net := b.anyDay(), 0
	name := fmt.Sprintf("B%s%05d", dayZero.AddDate(0, 0, day).Format("0102"), b.batches)
	var sales []*Row
	for i := range b.between(3, 40) {
		row := b.post(sale, walkIn, day, b.anyAmount()/4)
		if net += row.Cents - fee(settlement, row.Cents); i > 2 && b.chance(4) {
			net -= 2*row.Cents - fee(settlement, row.Cents)
			row.Cents = -row.Cents
		}
		row.batch, sales = name, append(sales, row)
	}
	payout := b.add(Bank, &Row{kind: settlement, Day: later(day, b.between(1, 2)), Cents: net, payer: "汇通支付有限公司客户备付金"})
	payout.memo = choose(b, odds[string]{{55, "商户结算 批次" + name}, {35, "SETTLEMENT " + name + " NET"}, {10, "商户结算"}})
	b.match("batch", sales, []*Row{payout})
}

// instalments pay one invoice in two to four parts, often equal, and each quotes it in its own way.
func (b *Books) instalments() {
	due := b.post(invoice, b.anyCustomer(), b.anyDay(), 20_000+b.anyAmount())
	n, equal, habit := choose(b, odds[int]{{65, 2}, {28, 3}, {7, 4}}), b.chance(40), b.anyQuoting()
	day, left := b.bookingDay(due.Day), due.Cents
	var parts []*Row
	for ; n > 0; n-- {
		cents, how := left/n, habit
		if n > 1 && !equal {
			cents = left * b.between(25, 70) / 100 / 100 * 100
		}
		if b.chance(25) {
			how = b.anyQuoting()
		}
		parts = append(parts, b.receive(transfer, due.customer, day, cents, how, due))
		day, left = later(day, b.between(1, 7)), left-cents
	}
	b.match("partial payments", []*Row{due}, parts)
}

// severalInvoices are those of the last three weeks, paid at once, and often less a credit note.
func (b *Books) severalInvoices() {
	c, day, total, kind := b.anyCustomer(), b.anyDay(), 0, "several invoices"
	documents := []*Row{b.post(invoice, c, day, b.anyAmount())}
	for range choose(b, odds[int]{{50, 1}, {33, 2}, {17, 3}}) {
		documents = append(documents, b.post(invoice, c, day-b.IntN(21), b.anyAmount()))
	}
	if b.chance(50) {
		documents = append(documents, b.post(creditNote, c, day-b.IntN(21), -pick(b, documents).Cents*b.between(5, 60)/100))
		kind += " less a credit note"
	}
	for _, d := range documents {
		total += d.Cents
	}
	quoted := documents
	if b.chance(35) {
		quoted = documents[:1]
	}
	b.match(kind, documents, []*Row{b.receive(transfer, c, b.bookingDay(day), total, b.anyQuoting(), quoted...)})
}

// returnedPayment goes back to its payer, who mostly sends it again. If not, the invoice stays open.
func (b *Books) returnedPayment() {
	due, how := b.anyInvoice(), b.anyQuoting()
	paid := b.receive(transfer, due.customer, b.bookingDay(due.Day), due.Cents, how, due)
	back := b.add(Bank, &Row{kind: transfer, customer: due.customer, Day: later(paid.Day, b.IntN(4)), Cents: -due.Cents})
	describe := paid.describe
	paid.describe = func() {
		describe()
		back.payer, back.account, back.memo = paid.payer, paid.account, pick(b, []string{"退汇", "冲正", "RETURN", "REVERSAL OF CREDIT"})
		if b.chance(80) {
			back.reference = paid.reference
		}
	}
	b.match("reversal", nil, []*Row{paid, back})
	if b.chance(70) {
		b.match("sent again", []*Row{due}, []*Row{b.receive(transfer, due.customer, later(back.Day, b.between(1, 4)), due.Cents, how, due)})
	}
}

// reversedPosting is an invoice that was entered by mistake, and cancelled by a document of its own.
func (b *Books) reversedPosting() {
	wrong := b.anyInvoice()
	b.match("reversal", []*Row{wrong, b.post(reversal, wrong.customer, wrong.Day+b.IntN(6), -wrong.Cents)}, nil)
}

// decoy has no partner, but the amount of a true row and nearly its date. One in seven has its customer too.
func (b *Books) decoy() {
	side, m := b.IntN(2), pick(b, b.Matches)
	for len(m.Rows[side]) == 0 || m.Rows[side][0].Cents <= 0 || m.Kind == "batch" {
		m = pick(b, b.Matches)
	}
	model, c := m.Rows[side][0], b.anyCustomer()
	if b.IntN(7) == 0 {
		c = model.customer
	}
	if side == Ledger {
		b.post(invoice, c, model.Day+b.between(-1, 1), model.Cents)
		return
	}
	if c != model.customer && b.chance(40) {
		c = b.newCustomer(-1)
	}
	b.receive(model.kind, c, later(model.Day, b.between(-1, 1)), model.Cents, b.anyQuoting(), b.oldInvoice())
}

// oldInvoice is one from before the ledger starts.
func (b *Books) oldInvoice() *Row {
	return &Row{number: documentNumber(invoice, firstDocument-b.between(1, 60_000))}
}

// stray has no partner either, and resembles nothing on purpose.
func (b *Books) stray() {
	switch n := b.IntN(100); {
	case n < 50:
		b.anyInvoice()
	case n < 58:
		b.post(creditNote, b.anyCustomer(), b.anyDay(), -b.anyAmount()/4)
	case n < 90:
		b.receive(transfer, b.anyCustomer(), later(b.anyDay(), 0), b.anyAmount(), b.anyQuoting(), b.oldInvoice())
	default:
		b.add(Bank, &Row{kind: charge, Day: later(b.anyDay(), 0), Cents: -100 * b.between(1, 200), memo: "手续费"})
	}
}
