package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tieout/tieout/examples/internal/feed"
)

const (
	schema = "insurer"
	agents = 48
	// history is how many days ago the first policies were sold.
	history = 10
)

var (
	branches = [][2]string{{"Harbour", "East"}, {"Riverside", "East"}, {"Old Town", "North"}, {"Hillcrest", "North"}, {"Lakeview", "West"}, {"Midtown", "West"}}
	products = [][2]string{{"TL", "Term life"}, {"WL", "Whole life"}, {"CI", "Critical illness"}, {"MED", "Medical"}, {"ACC", "Accident"}}
	statuses = [][2]string{{"Q", "Quoted"}, {"F", "In force"}, {"L", "Lapsed"}}
	given    = []string{"Amara", "Bo", "Carlos", "Dana", "Emeka", "Farah", "Göran", "Hui"}
	family   = []string{"Chen", "Diaz", "Okafor", "Novak", "O'Neil", "Sato"}
)

type policy struct {
	id, agent                int
	product, status, issued  string
	premium                  feed.Cents
	riders, payments, claims []*item
}

// item is a rider, a payment or a claim.
type item struct {
	id          int
	amount      feed.Cents
	day, status string
}

func (p *policy) number() string { return fmt.Sprintf("P%07d", p.id) }

func (p *policy) isBad() bool { return p.agent > agents || p.premium <= 0 }

func (p *policy) put() feed.Write {
	return feed.Put(schema, "policy", p.id, p.number(), p.product, p.status, p.agent, p.issued, p.premium)
}

// company makes up an insurer's business, and keeps its own account of it.
type company struct {
	random   *rand.Rand
	today    time.Time
	lastID   int
	policies []*policy
	// mistyped are the policies that break a quality rule, oldest first.
	mistyped []*policy
	// late are writes that are committed with the next event.
	late []feed.Write
}

func (c *company) id() int {
	c.lastID++
	return c.lastID
}

func (c *company) cents(least, most int) feed.Cents {
	return feed.Cents(100*least + c.random.IntN(100*(most-least)))
}

func (c *company) item(least, most int, status string) *item {
	return &item{c.id(), c.cents(least, most), c.today.Format(time.DateOnly), status}
}

func (c *company) agent(id int) feed.Write {
	return feed.Put(schema, "agent", id, given[id%len(given)]+" "+family[(id-1)/len(given)], 1+c.random.IntN(len(branches)))
}

// found returns the branches, agents and codes.
func (c *company) found() (writes []feed.Write) {
	for i, b := range branches {
		writes = append(writes, feed.Put(schema, "branch", i+1, b[0], b[1]))
	}
	for id := 1; id <= agents; id++ {
		writes = append(writes, c.agent(id))
	}
	for i, p := range products {
		writes = append(writes, feed.Put(schema, "code", i+1, "product", p[0], p[1]))
	}
	for i, s := range statuses {
		writes = append(writes, feed.Put(schema, "code", 101+i, "status", s[0], s[1]))
	}
	return writes
}

// event returns the writes of one transaction.
func (c *company) event() []feed.Write {
	writes := c.late
	c.late = nil
	dice := c.random.IntN(1000)
	if dice < 300 || len(c.policies) < 2 {
		return append(writes, c.sell()...)
	}
	at := c.random.IntN(len(c.policies))
	p := c.policies[at]
	switch {
	case dice < 800:
		paid := c.item(40, 400, "")
		p.payments = append(p.payments, paid)
		return append(writes, feed.Put(schema, "payment", paid.id, p.id, paid.amount, paid.day))
	case dice < 900:
		return append(writes, c.claim(p))
	case dice < 925 && len(p.riders) > 0:
		gone := p.riders[0]
		p.riders = p.riders[1:]
		return append(writes, feed.Delete(schema, "rider", gone.id))
	case dice < 945 && len(p.payments) > 0: // it was booked to the wrong policy
		paid, right := p.payments[0], c.policies[c.random.IntN(len(c.policies))]
		p.payments = p.payments[1:]
		right.payments = append(right.payments, paid)
		return append(writes, feed.Put(schema, "payment", paid.id, right.id, paid.amount, paid.day))
	case dice < 985:
		p.status = map[string]string{"Q": "F", "F": "L", "L": "F"}[p.status]
		return append(writes, p.put())
	case dice < 993 && !p.isBad(): // its children stay behind
		c.policies = slices.Delete(c.policies, at, at+1)
		return append(writes, feed.Delete(schema, "policy", p.id))
	case dice < 998:
		return append(writes, c.agent(1+c.random.IntN(agents)))
	}
	i := c.random.IntN(len(products))
	return append(writes, feed.Put(schema, "code", i+1, "product", products[i][0], products[i][1]+[]string{"", " Plus"}[c.random.IntN(2)]))
}

func (c *company) sell() (writes []feed.Write) {
	p := &policy{
		id: c.id(), agent: 1 + c.random.IntN(agents), product: products[c.random.IntN(len(products))][0],
		status: "F", issued: c.today.Format(time.DateOnly), premium: c.cents(200, 3000),
	}
	switch dice := c.random.IntN(100); {
	case dice == 0:
		p.agent += 900
	case dice == 1:
		p.premium = -p.premium
	case dice < 10:
		p.status = "Q"
	}
	if c.policies = append(c.policies, p); p.isBad() {
		c.mistyped = append(c.mistyped, p)
	}
	if len(c.mistyped) > 3 { // a clerk gets round to the oldest
		old := c.mistyped[0]
		old.agent, old.premium, c.mistyped = old.agent%900, max(old.premium, -old.premium), c.mistyped[1:]
		writes = append(writes, old.put())
	}
	for range c.random.IntN(4) {
		r := c.item(10, 200, "")
		p.riders, writes = append(p.riders, r), append(writes, feed.Put(schema, "rider", r.id, p.id, r.amount))
	}
	if c.random.IntN(10) == 0 { // the riders come before their policy
		c.late = []feed.Write{p.put()}
		return writes
	}
	return append(writes, p.put())
}

// claim settles a policy's open one, or files another.
func (c *company) claim(p *policy) feed.Write {
	at := slices.IndexFunc(p.claims, func(claim *item) bool { return claim.status == "open" })
	if at >= 0 {
		p.claims[at].status = []string{"paid", "paid", "refused"}[c.random.IntN(3)]
	} else {
		at, p.claims = len(p.claims), append(p.claims, c.item(100, 2500, []string{"open", "paid"}[c.random.IntN(2)]))
	}
	claim := p.claims[at]
	return feed.Put(schema, "claim", claim.id, p.number(), claim.amount, claim.status, claim.day)
}

// book is the metric of that name.
type book struct {
	Policies   int    `json:"policies"`
	Premium    string `json:"premium"`
	Collected  string `json:"collected"`
	ClaimsPaid string `json:"claims_paid"`
	OpenClaims int    `json:"open_claims"`
}

// account returns what the watch should show, and how many policies it should have in quarantine.
func (c *company) account() (b book, held int) {
	var premium, collected, paid feed.Cents
	for _, p := range c.policies {
		if p.status == "Q" {
			continue
		}
		if p.isBad() {
			held++
			continue
		}
		b.Policies, premium = b.Policies+1, premium+p.premium
		for _, r := range p.riders {
			premium += r.amount
		}
		for _, payment := range p.payments {
			collected += payment.amount
		}
		for _, claim := range p.claims {
			switch claim.status {
			case "paid":
				paid += claim.amount
			case "open":
				b.OpenClaims++
			}
		}
	}
	b.Premium, b.Collected, b.ClaimsPaid = premium.String(), collected.String(), paid.String()
	return b, held
}
