package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/schedule"
)

func BenchmarkThousandTasks(b *testing.B) {
	for _, shape := range []string{"wide", "chain"} {
		b.Run(shape, func(b *testing.B) {
			var text strings.Builder
			text.WriteString("flow: f\ntasks:\n  t0: {do: it}\n")
			for n := range 999 {
				fmt.Fprintf(&text, "  t%d: {do: it, needs: t%d}\n", n+1, map[string]int{"chain": n}[shape])
			}
			s := bookstest.New(b)
			release(b, s, text.String())
			for b.Loop() {
				must(schedule.Trigger(b.Context(), s, schedule.Request{Flow: "f"}, "", ""))
				bookstest.Must(b, schedule.Serve(b.Context(), s, schedule.Options{Executor: new(rig), UntilIdle: true}))
			}
		})
	}
}
