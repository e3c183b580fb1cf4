package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The first three provinces each have a mishap.
var allProvinces = strings.Fields(`hunan sichuan jiangsu anhui beijing chongqing fujian gansu guangdong guangxi guizhou hainan hebei
	heilongjiang henan hubei inner-mongolia jiangxi jilin liaoning ningxia qinghai shaanxi shandong shanghai shanxi tianjin tibet
	xinjiang yunnan zhejiang`)

const (
	shortFileIn = "hunan"   // Cedar's statement lacks its last payment, and is sent again
	unpaidIn    = "sichuan" // a top-up is billed and never paid
	mistypedIn  = "jiangsu" // a payment comes with the wrong reference
	mishapDay   = 2

	headquarters = "headquarters"
)

var dates = strings.Fields("2026-11-23 2026-11-24 2026-11-25 2026-11-26 2026-11-27 2026-11-28 2026-11-29")

// week is synthetic files, and what is known to be in them.
type week struct {
	provinces []string
	perDay    int // top-ups at each bank in each province, and orders from each province
	random    *rand.Rand

	files map[string]string
	// owed is worked out here by the words of terms.yaml, with none of Tieout's code.
	owed map[string]cents
	// stillOpen counts the rows whose counterpart comes after the week.
	stillOpen int
}

func generate(provinces, perDay int) *week {
	w := &week{provinces: allProvinces[:provinces], perDay: perDay, random: rand.New(rand.NewPCG(2026, 11)), files: map[string]string{}, owed: map[string]cents{}}
	parties := "party,name,account,clearing_code,clearing_system\n"
	for i, b := range banks {
		parties += fmt.Sprintf("%s,%s Bank,8%011d,%012d,CNAPS\n", b.name, title(b.name), i+1, i+1)
	}
	for p, province := range w.provinces {
		parties += fmt.Sprintf("%s,Example Mobile %s,9%011d,000000000001,CNAPS\n", province, title(province), p+1)
		for b := range banks {
			w.topUps(p, b)
		}
	}
	w.files["parties.csv"] = parties
	w.marketplace()
	return w
}

func title(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func (w *week) add(path, header, line string, args ...any) {
	if w.files[path] == "" {
		w.files[path] = header + "\n"
	}
	w.files[path] += fmt.Sprintf(line+"\n", args...)
}

func (w *week) price() cents { return cents(1000 + w.random.IntN(49_000)) }

// topUps makes one province's week with one bank.
func (w *week) topUps(p, b int) {
	province, bank := w.provinces[p], banks[b]
	s := statement{account: fmt.Sprintf("%s-%s", strings.ToUpper(bank.name), strings.ToUpper(province)), opening: 1_000_000}
	var late []credit
	for day, date := range dates {
		s.date, s.opening, s.credits, late = date, s.closing(), late, nil
		if day == mishapDay && b == 0 {
			s.credits = append(s.credits, credit{"INTEREST", cents(1 + w.random.IntN(10))})
		}
		for n := range w.perDay {
			c, home := credit{fmt.Sprintf("T%s%02d%d%03d", date[8:], p+1, b+1, n+1), w.price()}, province
			if w.random.IntN(10) == 0 {
				home = w.provinces[w.random.IntN(len(w.provinces))]
			}
			clock, isMishap := fmt.Sprintf("%02d:%02d", 6+16*n/w.perDay, w.random.IntN(60)), day == mishapDay && b == 0 && n == 0
			isMatched := true
			switch {
			case n == w.perDay-1 && b == 1:
				clock, late = "23:59", append(late, c)
				isMatched = day < len(dates)-1
			case isMishap && province == unpaidIn:
				isMatched = false
			case isMishap && province == mistypedIn:
				s.credits = append(s.credits, credit{"TOP-UP", c.amount})
			default:
				s.credits = append(s.credits, c)
			}
			w.add(fmt.Sprintf("billing/%s/%s.csv", province, date), "ref,bank,home,paid_at,due", "%s,%s,%s,%s %s:00,%v", c.reference, bank.name, home, date, clock, c.amount)
			if isMatched {
				w.oweTopUp(bank.name, province, home, c.amount)
			}
		}
		path := fmt.Sprintf("%s/%s/%s%s", bank.name, province, date, bank.suffix)
		if w.files[path] = bank.write(s); path == shortFile {
			short := s
			short.credits = s.credits[:len(s.credits)-1]
			w.files[resentFile], w.files[path] = w.files[path], bank.write(short)
		}
	}
	w.stillOpen += len(late)
}

var shortFile = "cedar/" + shortFileIn + "/" + dates[mishapDay] + ".csv"

const resentFile = "resent.csv"

func (w *week) oweTopUp(bank, province, home string, amount cents) {
	net := amount - min(amount.thousandths(3), 100)
	w.owed[bank] -= net
	w.owed[home] += net - net/10
	w.owed[province] += net / 10
}

// marketplace makes the orders, their sales, and the payouts, which arrive a day later.
func (w *week) marketplace() {
	s := statement{account: "ALDER-HEADQUARTERS", opening: 50_000_000}
	var payout []credit
	for day, date := range dates {
		s.date, s.opening, s.credits = date, s.closing(), payout
		w.files["alder/"+headquarters+"/"+date+".xml"] = camt053(s)
		payout = []credit{{reference: payoutOf(day)}}
		for n, province := range slices.Repeat(w.provinces, w.perDay) {
			price := w.price()
			net := price - price.thousandths(12)
			payout[0].amount += net
			w.add("shop/"+date+".csv", "order_no,province,price", "%s,%s,%v", orderOf(day, n), province, price)
			w.add("marketplace/"+date+".csv", "sale_id,order_no,province,gross,commission,net,payout", "S%d%04d%06d,%s,%s,%v,%v,%v,%s",
				day+1, n, w.random.IntN(1e6), orderOf(day, n), province, price, price-net, net, payoutOf(day))
			if day == len(dates)-1 {
				w.stillOpen++
				continue
			}
			paid := net - net.thousandths(50)
			w.owed[province] += paid
			w.owed[headquarters] -= paid
		}
	}
}

func orderOf(day, n int) string { return fmt.Sprintf("ORD-%s-%04d", dates[day][8:], n+1) }

func payoutOf(day int) string { return "PAYOUT-" + dates[day][8:] }
