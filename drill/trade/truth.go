package trade

// Terms are the terms of settlement, which [Trade.Owed] works through by itself.
const Terms = `name: marketplace
sources:
  - {plan: ` + PlanName + `, side: shop, payer: acquirer, payee: merchant, sale_amount: total, reference: ref}
fees:
  - {name: commission, to: platform, percent: 2.5, fixed: 0.30, cap: 20}
splits:
  - {name: referral, of: commission, shares: {platform: 2/3, agent: 1/3}, last_cent: platform}
holdbacks:
  - {name: reserve, percent: 10, days: 2}
parties:
  acquirer: {account: "1000", bic: TESTDEFFXXX}
  platform: {account: "1001", bic: TESTDEFFXXX}
  agent: {account: "1002", bic: TESTDEFFXXX}
  baker: {account: "2001", bic: TESTDEFFXXX}
  cobbler: {account: "2002", bic: TESTDEFFXXX}
  draper: {account: "2003", bic: TESTDEFFXXX}
  florist: {account: "2004", bic: TESTDEFFXXX}
  grocer: {account: "2005", bic: TESTDEFFXXX}
`

// AllReleased is a date by which no holdback is held any more.
const AllReleased = "2026-11-30"

// Fate is what becomes of a row.
type Fate string

// The fates.
const (
	MatchedByRun  Fate = "matched by a run"
	MatchedByHand Fate = "matched by hand"
	WrittenOff    Fate = "written off"
	Open          Fate = "open"
)

// Decided holds the references of the rows that people matched or wrote off.
type Decided map[string]bool

// Fate returns what must become of a row of the final files.
func (d Decided) Fate(r Row) Fate {
	switch {
	case r.Kind == Paired:
		return MatchedByRun
	case r.Kind == Garbled && d[r.Ref]:
		return MatchedByHand
	case r.Kind == Dust || d[r.Ref]:
		return WrittenOff
	}
	return Open
}

// Purse is a party's money in one currency.
type Purse struct{ Party, Currency string }

// Owed returns the cents that each party must have gained once all is settled and released.
func (t *Trade) Owed(decided Decided) map[Purse]int64 {
	owed := map[Purse]int64{}
	for _, rows := range t.Final {
		for _, r := range rows {
			if fate := decided.Fate(r); r.Side != Shop || fate != MatchedByRun && fate != MatchedByHand {
				continue
			}
			commission := min((max(r.Cents, -r.Cents)*25+500)/1000+30, 2000)
			if r.Cents < 0 {
				commission = -commission
			}
			owed[Purse{"acquirer", r.Currency}] -= r.Cents
			owed[Purse{r.Merchant, r.Currency}] += r.Cents - commission
			owed[Purse{"agent", r.Currency}] += commission / 3
			owed[Purse{"platform", r.Currency}] += commission - commission/3
		}
	}
	return owed
}
