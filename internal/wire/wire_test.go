package wire

import (
	"testing"

	"github.com/tieout/tieout/internal/column"
)

func TestWordsTellShortTextsApart(t *testing.T) {
	seen := map[uint64]string{0: "no text"}
	for texts := []string{""}; len(texts) > 0; texts = texts[1:] {
		s := texts[0]
		word, ok := Word(s)
		if other, taken := seen[word]; ok != (len(s) >= 1 && len(s) <= 7) || ok && taken {
			t.Fatalf("%q gives %x, %v, as does %q", s, word, ok, other)
		}
		if seen[word] = s; len(s) < 8 {
			texts = append(texts, s+"\x00", s+"a", s+"\xff")
		}
	}
}

func TestNumbersComeBack(t *testing.T) {
	most := column.Pow10(column.MaxDigits).Sub(column.Int(1))
	for _, x := range []column.Int128{{}, column.Int(-1), column.Int(1 << 62), {Hi: 1}, most, most.Neg()} {
		in := Reader(AppendText(AppendNumber(nil, x), "end"))
		if got := in.Number(); got != x || in.Text() != "end" {
			t.Errorf("%v came back as %v", x, got)
		}
	}
}
