package books

import (
	"fmt"
	"strings"

	"golang.org/x/text/width"
)

// quoting is what a payer makes of an invoice's number.
type quoting string

const (
	exact     quoting = "exact"
	respelled quoting = "in another case or spacing"
	mistyped  quoting = "mistyped"
	truncated quoting = "truncated"
	buried    quoting = "buried in text"
	missing   quoting = "missing"
)

func (b *Books) anyQuoting() quoting {
	return choose(b, odds[quoting]{{50, exact}, {11, respelled}, {7, mistyped}, {4, truncated}, {15, buried}, {13, missing}})
}

// The bank cuts what is longer, in characters.
const referenceWidth, memoWidth = 35, 60

func cut(text string, most int) string {
	runes := []rune(text)
	return strings.TrimSpace(string(runes[:min(len(runes), most)]))
}

// quote returns the two fields that a payer fills in.
func (b *Books) quote(how quoting, c *customer, documents []*Row) (reference, memo string) {
	var numbers []string
	for _, d := range documents {
		numbers = append(numbers, b.mangle(how, d.number))
	}
	text := strings.Join(numbers, pick(b, []string{" ", ",", "/"}))
	idle, around := []string{"", "", "", "payment", "thank you", "invoice", "services"}, []string{"payment for %s thanks", "%s", "Inv %s less discount", "PAYMT%sGOODS", "re: %s, order " + b.digits(6)}
	if c.isChinese {
		idle, around = []string{"", "", "货款", "服务费", "往来款", "转账"}, []string{"货款%s", "付%s发票款", "%s 服务费", "合同" + b.digits(6) + "发票%s", "发票号：%s，请查收"}
	}
	switch how {
	case missing:
		return choose(b, odds[string]{{70, ""}, {15, "NOTPROVIDED"}, {15, "PO" + b.digits(6)}}), pick(b, idle)
	case buried:
		return choose(b, odds[string]{{75, ""}, {25, "E2E" + b.digits(10)}}), cut(fmt.Sprintf(pick(b, around), text), memoWidth)
	}
	return cut(text, referenceWidth), pick(b, idle)
}

func (b *Books) mangle(how quoting, number string) string {
	switch how {
	case respelled:
		return pick(b, []string{
			strings.ToLower(number), strings.ReplaceAll(number, "-", " "), strings.ReplaceAll(number, "-", ""),
			strings.ToLower(strings.ReplaceAll(number, "-", "/")), strings.ReplaceAll(number, "-", " - "), width.Widen.String(number),
		})
	case mistyped:
		return b.mistype(number)
	case truncated:
		return pick(b, []string{number[:len(number)-b.between(1, 3)], number[len(number)-6:], number[len(number)-11:]})
	case buried:
		return b.mangle(choose(b, odds[quoting]{{70, exact}, {15, respelled}, {8, mistyped}, {7, truncated}}), number)
	}
	return number
}

// mistype makes one slip among the last six digits.
func (b *Books) mistype(number string) string {
	for {
		typed, i := []byte(number), len(number)-b.between(1, 6)
		switch n := b.IntN(100); {
		case n < 40:
			typed[i] = byte('0' + b.IntN(10))
		case n < 70:
			i = min(i, len(typed)-2)
			typed[i], typed[i+1] = typed[i+1], typed[i]
		case n < 82:
			typed = []byte(number[:i] + number[i+1:])
		case n < 92:
			typed = []byte(number[:i+1] + number[i:])
		default:
			typed = []byte(number[:i] + strings.NewReplacer("0", "O", "1", "l").Replace(number[i:i+1]) + number[i+1:])
		}
		if string(typed) != number {
			return string(typed)
		}
	}
}

func (b *Books) digits(n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = byte('0' + b.IntN(10))
	}
	return string(text)
}
