package hold

import (
	"github.com/tieout/tieout/internal/recon/exchange"
	"github.com/tieout/tieout/internal/recon/row"
)

// sieve spares most lookups of hashes that the store lacks. It is made from the store once the lookups have cost
// about as much as that will, and is made anew when it has filled up.
type sieve struct {
	bloom exchange.Bloom
	room  int64 // hashes that it can still take
	asked int64 // while there was none
}

func (s *sieve) add(hash uint64) {
	if s.room--; s.room < 0 {
		s.bloom = nil
	} else {
		s.bloom.Add(row.Mix(hash)) // a partition's hashes share their high bits
	}
}

// mayHave is told how many hashes the store has, and how to list them.
func (s *sieve) mayHave(hash uint64, count, memory int64, each func(visit func(hash uint64))) bool {
	if s.bloom == nil {
		const listedForOneLookup = 32
		if s.asked++; s.asked*listedForOneLookup < count || count+count/4 > memory {
			return true
		}
		s.bloom, s.asked = exchange.NewBloom(count+1024, memory), 0
		s.room = 8 * int64(len(s.bloom)) // a byte for each
		if each(s.add); s.bloom == nil {
			return true
		}
	}
	return s.bloom.MayHave(row.Mix(hash))
}
