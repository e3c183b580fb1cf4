package schedule_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/tieout/tieout/internal/flow/task"
)

func TestAFailedCheckHoldsBackOtherFlows(t *testing.T) {
	rigged(t, func(r *rig) {
		// The check compares t with the other flow's sums, which so cannot wait for it.
		r.release("flow: a\ntasks: {load: {do: {writes: t}}, check: {do: {checks: t, reads: sums}}}")
		r.release("flow: b\ntasks: {sum: {do: {reads: t, writes: sums}}, send: {do: {reads: t}}}")
		r.do = func(_ context.Context, o task.Order, _ io.Writer) error {
			if o.Task == "check" {
				return errors.New("short")
			}
			return nil
		}
		a, b := r.trigger("a", "1999-12-01"), r.trigger("b", "1999-12-01")
		r.drain()
		r.equal(r.tasks(a), "[failed load:succeeded:1 check:failed:1]")
		r.equal(r.tasks(b), "[running sum:succeeded:1 send:waiting:0]")
		r.do = nil
		r.trigger("a", "1999-12-01")
		r.drain()
		r.equal(r.tasks(b), "[succeeded sum:succeeded:1 send:succeeded:1]")
	})
}
