package workload

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strings"
)

const textsPlan = `name: texts
sides:
  orders:
    from: orders.csv
    fields: {branch: text, ref: text, customer: text, due: decimal(2)}
    amount: due
  ledger:
    from: ledger.csv
    fields: {branch: text, memo: text, payer: text, paid: decimal(2)}
    amount: paid
match:
  - name: text
    where:
      - %s
`

// TextPlans are the passes that a job of Texts has a plan for. Each finds the same pairs.
var TextPlans = []struct{ Name, File, where string }{
	{"contains", "contains.yaml", mention},
	{"contains with an equality", "contains-keyed.yaml", mention + sameBranch},
	{"similarity", "similarity.yaml", likeness},
	{"similarity with an equality", "similarity-keyed.yaml", likeness + sameBranch},
}

const (
	mention    = "contains(ledger.memo, orders.ref)"
	likeness   = "similarity(orders.customer, ledger.payer) >= 0.8"
	sameBranch = " and orders.branch = ledger.branch"
)

// Texts writes orders and their payments, which have the reference somewhere in a memo, and
// the customer's name much as it was. One payment in a hundred is for no order. There are 20 branches.
func Texts(dir string, rows, seed uint64) error {
	payments := rows + rows/100
	memos := []string{"payment for %s, thank you, order %d", "货款%s合同%d", "%s/%d", "SEPA CREDIT TRANSFER REF%sEREF%d GOODS AND SERVICES"}
	ref := func(n uint64) string { return fmt.Sprintf("INV-2026-%08d", n) }
	truth := Truth{Read: Counts{"orders": int64(rows), "ledger": int64(payments)}, Passes: Counts{"text": int64(rows)}, Breaks: Counts{"orders": 0, "ledger": int64(payments - rows)}}
	files := map[string]func(*bufio.Writer){
		"orders.csv": func(w *bufio.Writer) {
			w.WriteString("branch,ref,customer,due\n")
			for n := range rows {
				name, _ := firmNames(n, seed, false)
				fmt.Fprintf(w, "B%d,%s,%s,%s\n", mix(n)%20, ref(n), name, money(int(mix(n)%100_000)))
			}
		},
		"ledger.csv": func(w *bufio.Writer) {
			w.WriteString("branch,memo,payer,paid\n")
			for i := range payments {
				n := shuffled(i, payments)
				if n < rows {
					truth.Links += link(n, i)
				}
				_, name := firmNames(n, seed, n >= rows)
				fmt.Fprintf(w, "B%d,\"%s\",%s,%s\n", mix(n)%20, fmt.Sprintf(memos[i%4], ref(n), mix(i)%1e9), name, money(int(mix(n)%100_000)))
			}
		},
	}
	for _, p := range TextPlans {
		files[p.File] = func(w *bufio.Writer) { fmt.Fprintf(w, textsPlan, p.where) }
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	return truth.write(dir)
}

var (
	firmCities = strings.Fields("北京 上海 深圳 广州 杭州 南京 苏州 成都")
	firmTrades = [2][]string{strings.Fields("科技 贸易 物流 电子 食品 建材 信息技术 文化传媒"), strings.Fields("Trading Logistics Foods Engineering Systems Supplies Media Holdings")}
	firmForms  = strings.Fields("Ltd GmbH Inc. LLC")
	onsets     = strings.Fields("b ch d f g h j k l m n p r s sh st t v w z")
	codas      = []string{"", "", "l", "n", "r", "s"}
)

// firmNames returns a firm's name in the books and at the bank. Half are Chinese. They share their cities,
// trades and legal forms, but have enough of their own that the closest pairing is the true one.
// Half have a wrong character at the bank, and half lose their legal form.
func firmNames(n, seed uint64, isLonger bool) (booked, paid string) {
	random := rand.New(rand.NewPCG(seed, mix(n)))
	one := func(from []string) string { return from[random.IntN(len(from))] }
	han := func() rune { u := random.Float64(); return 0x4e00 + rune(u*u*3000) } // some are far commoner than others
	var own []rune
	var before, after, form string
	var slip rune
	if random.IntN(2) == 0 {
		if own = []rune{han(), han(), han(), han()}; isLonger {
			own = append(own, han())
		}
		before, after, form, slip = one(firmCities), one(firmTrades[0]), "有限公司", han()
	} else {
		syllable := func() string { return one(onsets) + string("aeiou"[random.IntN(5)]) + one(codas) }
		own = []rune(syllable() + syllable() + " " + syllable() + syllable() + syllable())
		after, form, slip = " "+one(firmTrades[1]), " "+one(firmForms), 'a'+random.Int32N(26)
	}
	booked = before + string(own) + after + form
	if random.IntN(2) == 0 {
		own[random.IntN(len(own))] = slip
	}
	if random.IntN(2) == 0 {
		form = ""
	}
	return booked, strings.ToUpper(before + string(own) + after + form)
}
