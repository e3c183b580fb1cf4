package wide

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tieout/tieout/internal/watch/store"
)

func TestGetAllAgreesWithGet(t *testing.T) {
	opened, err := store.Open("state", &pebble.Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	for seed := range uint64(100) {
		s, random := &state{State: opened.Of(fmt.Sprint(seed))}, rand.New(rand.NewPCG(seed, 0))
		var wanted []string
		storedOneIn, wantedOneIn, size := 1+random.IntN(4), 1+random.IntN(12), 1+random.IntN(600)
		for i := range 400 {
			key := fmt.Sprintf("%03d", i)
			if random.IntN(storedOneIn) == 0 {
				s.Set(s.key('k', key), []byte(key))
			}
			if i == 7 || random.IntN(wantedOneIn) == 0 {
				wanted = append(wanted, key)
			}
		}
		values := s.getAll("k", wanted, size)
		for i, value := range values {
			if size -= len(value); !bytes.Equal(value, s.get('k', wanted[i])) {
				t.Fatalf("seed %d: %s is %q", seed, wanted[i], value)
			}
		}
		if size <= -3 || size > 0 && len(values) != len(wanted) {
			t.Fatalf("seed %d: %d of %d values, with %d bytes to spare", seed, len(values), len(wanted), size)
		}
	}
}
