package digest

import (
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"lukechampine.com/blake3"
)

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func TestAnySplitGivesTheOneShotSum(t *testing.T) {
	data := noise(33*groupSize + 1)
	for _, base := range []int{0, 64, 1024, 2048, groupSize, 2 * groupSize, 3 * groupSize, 16 * groupSize, 33 * groupSize} {
		for size := max(0, base-1); size <= base+1; size++ {
			sum := blake3.Sum256(data[:size])
			want := hex.EncodeToString(sum[:])
			if got := Of(data[:size]); got != want {
				t.Errorf("%d bytes at once: got %s, want %s", size, got, want)
			}
			for _, step := range []int{7, 1000, groupSize, groupSize + 1, 3 * groupSize, 16 * groupSize} {
				var added, written Digest
				var p Part
				for at := 0; at < size; at += step {
					piece := data[at:min(size, at+step)]
					p.Hash(piece, int64(at))
					added.Add(&p)
					_, _ = written.Write(piece)
				}
				if added.Hex() != want || written.Hex() != want || added.Size() != int64(size) {
					t.Errorf("%d bytes in parts of %d: got %s and %s, want %s", size, step, added.Hex(), written.Hex(), want)
				}
			}
		}
	}
}

func BenchmarkPart(b *testing.B) {
	data := noise(256 << 10)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	var d Digest
	var p Part
	for b.Loop() {
		p.Hash(data, d.Size())
		d.Add(&p)
	}
}
