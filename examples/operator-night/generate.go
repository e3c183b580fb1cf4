package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
)

var (
	provinces = []string{"guangdong", "hunan", "sichuan"}
	products  = []string{"data", "voice"}
	dates     = []string{"2026-11-27", "2026-11-28", "2026-11-29", "2026-11-30"}
)

// On the last night, one province's export stops a third of the way through. The whole file lies in resent.
const shortIn = "hunan"

// nights is synthetic files, and the reports that are known to follow from them.
type nights struct {
	files   map[string]string
	reports map[string]string // by date
}

func billingOf(province, date string) string { return "in/" + province + "/billing-" + date + ".csv" }

func yuan(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func generate(perDay int) *nights {
	n, random := &nights{map[string]string{}, map[string]string{}}, rand.New(rand.NewPCG(2026, 11))
	for day, date := range dates {
		n.reports[date] = "province,product,top_ups,billed\n"
		for p, province := range provinces {
			billing, bank := []string{"ref,phone,product,home,due"}, []string{"reference,amount"}
			counts, sums := make([]int, len(products)), make([]int, len(products))
			for i := range perDay + random.IntN(perDay/10) {
				ref, product, home, due := fmt.Sprintf("T%d%d%06d", day+1, p+1, i+1), i%len(products), province, 1000+random.IntN(40_000)
				if random.IntN(10) == 0 {
					home = provinces[random.IntN(len(provinces))]
				}
				billing = append(billing, fmt.Sprintf("%s,100%08d,%s,%s,%s", ref, random.IntN(1e8), products[product], home, yuan(due)))
				if counts[product], sums[product] = counts[product]+1, sums[product]+due; i != perDay/2 { // one is never paid
					bank = append(bank, ref+","+yuan(due))
				}
			}
			for i, product := range products {
				n.reports[date] += fmt.Sprintf("%s,%s,%d,%s\n", province, product, counts[i], yuan(sums[i]))
			}
			n.files["in/"+province+"/bank-"+date+".csv"] = strings.Join(bank, "\n") + "\n"
			if name := billingOf(province, date); province == shortIn && day == len(dates)-1 {
				n.send("resent/"+path.Base(name), billing)
				billing = slices.Clone(billing[:len(billing)/3])
			}
			n.send(billingOf(province, date), billing)
		}
	}
	return n
}

// send adds a file with its checksum.
func (n *nights) send(name string, lines []string) {
	n.files[name] = strings.Join(lines, "\n") + "\n"
	n.files[name+".sha256"] = fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(n.files[name])), path.Base(name))
}
