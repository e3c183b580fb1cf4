package delimited

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/format"
)

// The bytes are random, so most ways for a character to be broken or cut come up.
func TestDecodingInPartsEqualsDecodingAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var raw []byte
	for range 30_000 {
		switch n := random.IntN(20); {
		case n == 0:
			raw = append(raw, "0123456789abc@\\~"[random.IntN(16):]...)
		case n < 5:
			raw = append(raw, byte('0'+random.IntN(16)))
		case n < 8:
			raw = append(raw, byte(random.IntN(128)))
		default:
			raw = append(raw, byte(128+random.IntN(128)))
		}
	}
	raw = append(raw, strings.Repeat("\x80", 500)+"\x81\x30\x81"...)
	for _, name := range []string{"gb18030", "gbk", "big5", "shift_jis", "euc-kr", "latin1", "koi8-r", "windows-874"} {
		e, _ := format.EncodingNamed(name)
		want := succeed(e.NewDecoder().Bytes(raw))
		for _, size := range []int{12, 13, 17, 50, 333, 4096, defaultBlockSize} {
			in := &input{file: strings.NewReader(string(raw)), size: int64(len(raw)), encoding: e}
			d, buf := in.source(new(digest.Digest), nil, size, 100).(*decoding), make([]byte, size)
			var got []byte
			for p, ok := d.claim(buf); ok; p, ok = d.claim(buf) {
				got = append(got, buf[:succeed(p.size, p.err)]...)
			}
			if string(got) != string(want) {
				t.Errorf("%s in blocks of %d differs", name, size)
			}
		}
	}
}

// twins returns one bill as UTF-8 and as GB18030.
func twins(rows int, more string) (utf8, gb18030 string) {
	var b strings.Builder
	b.WriteString("某某商户的对账单\nid,商品,paid,day,状态,流水号\n")
	for i := range rows {
		fmt.Fprintf(&b, "SO%012d,商品名称%d,%d.%02d,2026-01-%02d 10:11:12,支付成功,42000%023d\n%s", i, i%97, i%5000, i%100, 1+i%28, i*7919, more)
	}
	return b.String(), succeed(simplifiedchinese.GB18030.NewEncoder().String(b.String()))
}

var billFields = fieldsOf("id:text 商品:text paid:decimal(2) 状态:text")

func TestGB18030ReadsLikeItsTwin(t *testing.T) {
	plain, encoded := twins(40, "€𠀀,\"乗\r\n"+strings.Repeat("長𠀁", 30)+"\",\"1,250\",,,\n坏\n")
	want := read(t, writeFile(t, plain), billFields, format.Options{})
	got := readEveryWay(t, writeFile(t, encoded), billFields, format.Options{Encoding: "gb18030"}, 1, 11, 12, 13, 14, 29, 64, 100, 1000)
	if len(got.records) != 120 || got.String() != want.String() || got.stats.Digest != digest.Of([]byte(encoded)) {
		t.Errorf("got %+v and\n%vwant\n%v", got.stats, got, want)
	}
}

func BenchmarkTwinsWithTwoCursors(b *testing.B) {
	plain, encoded := twins(300_000, "")
	for _, twin := range [][2]string{{"utf-8", plain}, {"gb18030", encoded}} {
		b.Run(twin[0], func(b *testing.B) {
			path := writeFile(b, twin[1])
			for b.Loop() {
				table := succeed(openPath(path, "in.csv", billFields, format.Options{Encoding: twin[0]}, Tuning{}))
				var wg sync.WaitGroup
				for range 2 {
					wg.Go(func() {
						for c := table.Cursor(); succeed(c.Next()) != nil; {
						}
					})
				}
				wg.Wait()
				succeed(0, table.Close())
			}
		})
	}
}
