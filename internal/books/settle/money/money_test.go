package money

import (
	"fmt"
	"testing"
)

func TestRounding(t *testing.T) {
	for text, want := range map[string]string{ // half up, half even, down, up
		"1.005":                            "1.01 1.00 1.00 1.01",
		"1.015":                            "1.02 1.02 1.01 1.02",
		"-1.005":                           "-1.01 -1.00 -1.00 -1.01",
		"1.0049":                           "1.00 1.00 1.00 1.01",
		"7":                                "7.00 7.00 7.00 7.00",
		"1.005000000000000000000000000001": "1.01 1.01 1.00 1.01",
		"1.000000000000000000000000000001": "1.00 1.00 1.00 1.01",
		"9999999999999999.994000000000000": "9999999999999999.99 9999999999999999.99 9999999999999999.99 long",
	} {
		d, _ := ParseDecimal(text)
		var got []any
		for _, rule := range []Rounding{HalfUp, HalfEven, Down, Up} {
			if a, ok := rule.Round(d, 2); ok {
				got = append(got, a.In("EUR"))
			} else {
				got = append(got, "long")
			}
		}
		if fmt.Sprintln(got...) != want+"\n" {
			t.Errorf("%s gives %v, want %s", text, got, want)
		}
	}
}

func TestTheLongestAmountIsSharedExactly(t *testing.T) {
	const whole = 999_999_999_999_999_998
	s := Shares{Weights: []uint64{0, whole / 2, whole / 2}, Whole: whole, Last: LargestRemainder}
	parts := s.Allocate(nil, Of(-999_999_999_999_999_999))
	if !parts[0].IsZero() || parts[1] != Of(-500_000_000_000_000_000) || parts[2] != Of(-499_999_999_999_999_999) {
		t.Errorf("the parts are %v", parts)
	}
}
