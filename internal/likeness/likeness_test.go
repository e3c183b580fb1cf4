package likeness

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var scores = []struct {
	a, b string
	want int
}{
	{"SMITH, JOHN", "John Smith", Same},
	{"Smith John", "JohnSmith", Same},
	{"José Müller-Łoś", "JOSE MULLER LOS", Same},
	{"Jose\u0301 Straße", "josé STRASSE", Same},
	{"ΟΔΥΣΣΕΑΣ", "Οδυσσέας", Same},
	{"İpek Yıldız", "IPEK YILDIZ", Same},
	{"ＡＣＭＥ　１２", "Acme™ 12", Same},
	{"ﾔﾏﾀﾞ ﾀﾛｳ", "ヤマダ　タロウ", Same},
	{"O'Brien, Pat", "Pat OBrien", Same},
	{"Marks & Spencer p.l.c.", "MARKS AND SPENCER", Same},
	{"Bauer GmbH & Co. KG", "Bauer", Same},
	{"Nestlé S.A.", "NESTLE", Same},
	{"Acme Trading Limited", "Acme Trading Limted", Same},
	{"北京华信科技有限公司", "北京 华信科技 股份有限公司", Same},
	{"北京华信科技有限公司", "北京华信科技有限公可", Same},
	{"北京华信科技有限责任公司", "北京华信科技有限", Same},
	{"北京华信科技股份有限公司", "北京华信科技股分有限公司", Same},
	{"阿里巴巴（中国）有限公司", "阿里巴巴(中国)", Same},
	{"株式会社山田商店", "山田商店㈱", Same},
	{"Limited", "LIMITED", Same},
	{"有限公司", "有限公司", Same},

	{"John Smith", "John Smyth", 8888},
	{"John Smith", "Jhon Smith", 8888},
	{"John Smith", "SMITH, JON", 9411},
	{"John Smith", "John Paul Smith", 8181},
	{"Acme Trading Ltd", "Acme Trading Lrd", 8800},
	{"Northwind Industrial Supplies", "NORTHWIND INDUSTRIAL", 8260},
	{"北京华信科技有限公司", "北京华兴科技有限公司", 8333},
	{"北京华信科技有限公司", "华信科技", 8000},
	{"深圳市腾讯计算机系统有限公司", "深圳腾讯计算机系统", 9473},
	{"华信有限公司北京分公司", "华信北京分公司", Same},

	{"北京华信科技有限公司", "上海华信科技有限公司", 6666},
	{"Acme International Trading", "Zeno International Trading", 7377},
	{"王伟", "王伟明", 6666},
	{"张三", "张四", 5000},
	{"SA Power", "AG Power", 7142},
	{"किरण", "करण", 7500},
	{"John Smith", "Mary Jones", 4444},
	{"Acme Limited", "Zeno Limited", 0},
	{"华信股份有限公司", "东方股份有限公司", 0},
	{"Limited", "GmbH", 1428},

	{strings.Repeat("x", 5000) + "a", strings.Repeat("X", 5000) + "A", Same},
	{strings.Repeat("x", 5000) + "a", strings.Repeat("x", 5000) + "b", 9609},
}

func TestScores(t *testing.T) {
	var s Scorer
	for _, c := range scores {
		got, ok := s.Score(c.a, c.b)
		if back, _ := s.Score(c.b, c.a); !ok || got != c.want || back != got {
			t.Errorf("%.40q and %.40q score %d, and %d the other way; want %d", c.a, c.b, got, back, c.want)
		}
	}
	for _, empty := range []string{"", " - ", "\xff", "\u0301"} {
		if _, ok := s.Score(empty, empty); ok {
			t.Errorf("%q has a score", empty)
		}
	}
}

func TestScoringAllocatesNothing(t *testing.T) {
	var s Scorer
	if n := testing.AllocsPerRun(3, func() {
		for _, c := range scores {
			s.Score(c.a, c.b)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestOneSlipInALegalFormCostsLittle(t *testing.T) {
	var s Scorer
	for _, form := range []string{"有限公司", "股份有限公司", "有限责任公司", " Limited", " Corporation", " Ltd"} {
		name := []rune("北京华信科技" + form)
		if form[0] == ' ' {
			name = []rune("Acme Trading" + form)
		}
		for at := len(name) - len([]rune(strings.TrimSpace(form))); at < len(name); at++ {
			for _, slip := range [][]rune{
				slices.Concat(name[:at], name[at+1:]),
				slices.Concat(name[:at], []rune{'q'}, name[at+1:]),
				slices.Concat(name[:at], []rune{'q'}, name[at:]),
			} {
				if got, _ := s.Score(string(name), string(slip)); got < 8400 {
					t.Errorf("%s and %s score %d", string(name), string(slip), got)
				}
			}
		}
	}
}

// plainEdits fills in the whole table.
func plainEdits(a, b []rune) int {
	var d [Longest + 1][Longest + 1]int
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			if d[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}

func TestEditsAgreeWithTheTable(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var p Pattern
	for range 3000 {
		longest, letters := []int{6, 70, Longest}[rng.IntN(3)], []int32{2, 4, 200}[rng.IntN(3)]
		var forms [2][]rune
		for i := range forms {
			for range 1 + rng.IntN(longest) {
				forms[i] = append(forms[i], 'a'+128*rng.Int32N(letters)) // these share slots
			}
		}
		a, b := forms[0], forms[1]
		p.Set(a)
		want := plainEdits(a, b)
		if got := p.edits(b); got != want || withinOneEdit(a, b) != (want <= 1) {
			t.Fatalf("%q to %q takes %d edits, not %d", string(a), string(b), want, got)
		}
	}
}

func TestContainsWord(t *testing.T) {
	for want, cases := range map[bool][][2]string{
		true: {
			{"INV-1", "INV-1"}, {"付款INV-1号", "INV-1"}, {"INV-1/INV-2", "INV-1"}, {"INV-1/INV-2", "INV-2"}, {"INV-12, INV-1.", "INV-1"},
			{"order#12", "#12"}, {"支付华信货款", "华信"}, {"オーダー12", "12"}, {"12번", "12"}, {"a_12_b", "12"},
		},
		false: {
			{"INV-12", "INV-1"}, {"XINV-1", "INV-1"}, {"INV-1A", "INV-1"}, {"INV-1２", "INV-1"}, {"1111", "11"}, {"Renée", "Ren"},
			{"Rene\u0301", "Rene"}, {"счета", "счет"}, {"inv-1", "INV-1"}, {"x", ""}, {"", "x"},
		},
	} {
		for _, c := range cases {
			if ContainsWord(c[0], c[1]) != want {
				t.Errorf("%q in %q: want %v", c[1], c[0], want)
			}
		}
	}
}

func TestTheManualsScoresAreTrue(t *testing.T) {
	page, err := os.ReadFile("../../docs/names.md")
	rows := regexp.MustCompile(`(?m)^\| (.+) \| (.+) \| (\d\.\d{4}) \|$`).FindAllStringSubmatch(string(page), -1)
	if len(rows) == 0 {
		t.Fatal("no examples: ", err)
	}
	var s Scorer
	for _, row := range rows {
		if got, _ := s.Score(row[1], row[2]); fmt.Sprintf("%d.%04d", got/Same, got%Same) != row[3] {
			t.Errorf("%s scores %d", row[0], got)
		}
	}
}
