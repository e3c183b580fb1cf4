package intake

import (
	"fmt"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/spec"
)

// BenchmarkTake is all that a message costs before the bus.
func BenchmarkTake(b *testing.B) {
	w, _ := spec.Parse("w.yaml", []byte(`inputs: {pay: {http: true, lateness: 1s, key: ref, time: at, fields: {ref: text, amount: decimal(2), currency: text, at: timestamp}}}`), plan.Args{})
	d := &duty{in: readInput(w, w.Inputs[0]), at: &checkpoint{}}
	d.decoder, _ = newDecoder(d.in)
	d.at.resume()
	var messages []message
	for i := range 10_000 {
		text := fmt.Appendf(nil, `{"ref":"P-%08d","amount":%d.25,"currency":"EUR","at":"2026-01-05T10:00:00.%06dZ","memo":"prize of the draw","user":{"id":%[1]d}}`, i, i%977, i)
		messages = append(messages, message{position: fmt.Sprint("post/1/", i), text: text, arrived: 1 << 51})
	}
	for i := 0; b.Loop(); i++ {
		if i%len(messages) == 0 {
			d.batch.Records, d.stored = d.batch.Records[:0], d.stored[:0]
		}
		if _, _, bad := d.admit(&messages[i%len(messages)]); bad != nil {
			b.Fatal(bad)
		}
	}
}
