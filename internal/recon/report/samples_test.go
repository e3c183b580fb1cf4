package report

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/summary"
)

const digest = "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"

func totals(matched, unmatched, total string) summary.Totals {
	return summary.Totals{MatchedAmount: &matched, UnmatchedAmount: &unmatched, TotalAmount: &total}
}

func passTotals(left, right, difference string) summary.PassTotals {
	return summary.PassTotals{LeftAmount: &left, RightAmount: &right, Difference: &difference}
}

func money(amount string) summary.Money { return summary.Money{Amount: &amount} }

// tied is a run without amounts in which everything matched.
func tied() *summary.Summary {
	side := func(file string) *summary.Side {
		return &summary.Side{Read: 3, Matched: 3, Inputs: []summary.Input{{File: file, Bytes: 90, Records: 3, Digest: digest}}}
	}
	return &summary.Summary{
		Name: "shop-vs-bank", Left: "shop", Right: "bank",
		Plan:   summary.Plan{File: "plan.yaml", Digest: digest},
		Sides:  map[string]*summary.Side{"shop": side("orders.csv"), "bank": side("bank.csv")},
		Passes: []summary.Pass{{Name: "exact", Matches: 3}},
		Files:  []string{"breaks-bank.csv", "breaks-shop.csv", "differences.csv", "dropped-shop.csv", "matches.csv", "report.html", "summary.json"},
		Run:    summary.Run{Started: "2026-12-01T02:00:07Z", Seconds: 1.234},
	}
}

// month is an ordinary run in one currency, with breaks.
func month() *summary.Summary {
	s := tied()
	s.Date = "2026-11-30"
	s.Sides["shop"] = &summary.Side{
		Read: 12480, Dropped: 312, Matched: 12130, Unmatched: 38, Breaks: 35,
		Totals: totals("1482930.15", "4210.40", "1487140.55"),
		Reasons: []summary.Reason{
			{Reason: "differs", Breaks: 12, Money: money("1900.00")},
			{Reason: "no_counterpart", Breaks: 23, Money: money("2310.40")},
		},
		Largest: []summary.Break{
			{Lines: "812 813", Reason: "differs", Counterpart: "77", Key: "SO-20931", Amount: new("1250.00"), Detail: "shop.total = bank.paid: 1250.00 against 1205.00"},
			{Lines: "9045", Reason: "no_counterpart", Key: "SO-31877", Amount: new("640.90")},
		},
		DroppedBy: []summary.Drop{{Rule: "drop when store like 'TEST%'", Line: 14, Records: 312, Money: money("312.00")}},
		Inputs:    []summary.Input{{File: "orders-2026-11-30.csv", Bytes: 1840221, Records: 12480, Digest: digest}},
	}
	s.Sides["bank"] = &summary.Side{
		Read: 11620, Matched: 11604, Unmatched: 16, Breaks: 16,
		Totals: totals("1482917.80", "2005.00", "1484922.80"),
		Reasons: []summary.Reason{
			{Reason: "counterpart_taken", Breaks: 4, Money: money("180.00")},
			{Reason: "differs", Breaks: 12, Money: money("1825.00")},
		},
		Largest: []summary.Break{{Lines: "77", Reason: "differs", Counterpart: "812 813", Key: "SO-20931", Amount: new("1205.00")}},
		Inputs:  []summary.Input{{File: "bank-2026-11-30.csv", Bytes: 903112, Records: 11620, Digest: digest}},
	}
	s.Passes = []summary.Pass{
		{Name: "exact", Matches: 10890, PassTotals: passTotals("1391020.00", "1391020.00", "0.00")},
		{Name: "close", Matches: 714, PassTotals: passTotals("91910.15", "91897.80", "12.35")},
	}
	s.Bridges = []summary.Bridge{{From: "1487140.55", To: "1484922.80", Steps: []summary.Step{
		{Kind: summary.StepBreaks, Name: "shop", Amount: "-4210.40"},
		{Kind: summary.StepDifference, Name: "exact", Amount: "0.00"},
		{Kind: summary.StepDifference, Name: "close", Amount: "-12.35"},
		{Kind: summary.StepBreaks, Name: "bank", Amount: "2005.00"},
	}}}
	return s
}

// crowded has Chinese names, two currencies, long texts and hundreds of rules and files.
func crowded() *summary.Summary {
	const huge = "123456789012345678901234.50"
	s := tied()
	s.Name, s.Left, s.Right = "门店与银行对账", "门店订单", "银行"
	s.Set = map[string]string{"region": "华东"}
	s.Warnings = []string{"pass 宽松 may pair two currencies; add an equality between them"}
	s.Files = []string{"breaks-门店订单.csv", "rejects-门店订单.csv"}
	left := &summary.Side{
		Read: 1208, Rejected: 2, Dropped: 1200, Matched: 4, Unmatched: 2, Breaks: 2,
		ByCurrency: map[string]summary.Totals{"CNY": totals("10.00", huge, "123456789012345678901244.50"), "USD": totals("5.00", "-7.00", "-2.00")},
		Reasons:    []summary.Reason{{Reason: "ambiguous", Breaks: 2, Money: summary.Money{ByCurrency: map[string]string{"CNY": huge, "USD": "-7.00"}}}},
		Largest: []summary.Break{{
			Lines: "订单-001.csv:2 订单-002.csv:9", Reason: "ambiguous", Key: strings.Repeat("X", 200),
			Detail: strings.Repeat("备注不一致，", 40), Amount: new(huge), Currency: "CNY",
		}},
	}
	for i := range 300 {
		left.DroppedBy = append(left.DroppedBy, summary.Drop{Rule: fmt.Sprintf("drop when 门店 = 'S%03d'", i), Line: int64(i + 9), Records: 4})
		left.Inputs = append(left.Inputs, summary.Input{File: fmt.Sprintf("订单-%03d.csv", i), Bytes: 400, Records: 4, Digest: digest})
	}
	right := s.Sides["bank"]
	right.Read, right.Matched = 4, 4
	right.ByCurrency = map[string]summary.Totals{"CNY": totals("10.00", "0.00", "10.00"), "USD": totals("4.99", "0.00", "4.99")}
	s.Sides = map[string]*summary.Side{s.Left: left, s.Right: right}
	s.Passes = []summary.Pass{{Name: "宽松", Matches: 4, Ambiguous: 2, CutShort: 1, ByCurrency: map[string]summary.PassTotals{
		"CNY": passTotals("10.00", "10.00", "0.00"), "USD": passTotals("5.00", "4.99", "0.01"),
	}}}
	s.Bridges = []summary.Bridge{
		{Currency: "CNY", From: "123456789012345678901244.50", To: "10.00", Steps: []summary.Step{
			{Kind: summary.StepBreaks, Name: s.Left, Amount: "-" + huge},
			{Kind: summary.StepBreaks, Name: s.Right, Amount: "0.00"},
		}},
		{Currency: "USD", From: "-2.00", To: "4.99", Steps: []summary.Step{
			{Kind: summary.StepBreaks, Name: s.Left, Amount: "7.00"},
			{Kind: summary.StepDifference, Name: "宽松", Amount: "-0.01"},
			{Kind: summary.StepBreaks, Name: s.Right, Amount: "0.00"},
		}},
	}
	return s
}
