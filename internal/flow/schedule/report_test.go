package schedule_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
)

func TestRunsComeInPages(t *testing.T) {
	rigged(t, func(r *rig) {
		for _, flow := range []string{"a", "b"} {
			r.release("flow: " + flow + "\ntasks: {x: {do: it}}")
			r.backfill(flow, "1999-12-01", "1999-12-05", 0, nil)
		}
		for flow, want := range map[string]string{"": "[9 8 7 4 3 2]", "a": "[4 3 2]"} {
			var ids []int64
			for f := (schedule.Filter{Flow: flow, From: "1999-12-02", Through: "1999-12-04", Limit: 2}); ids == nil || f.Before != 0; {
				page := must(schedule.List(r.Context(), r.s, f))
				for _, run := range page.Runs {
					ids = append(ids, run.ID)
				}
				f.Before = page.Before
			}
			r.equal(ids, want)
		}
	})
}

func TestALogIsReadFromAnOffsetWhileItGrows(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntasks: {a: {do: it}}")
		r.do = func(ctx context.Context, _ task.Order, log io.Writer) (err error) {
			for line := 0; line < 3 && err == nil; line++ {
				fmt.Fprintf(log, "%d\xff\n", line)
				err = work(ctx, day)
			}
			return err
		}
		id, next := r.trigger("f", ""), 0
		defer r.serve(r.options())()
		pass(day / 2)
		for _, want := range []string{"&{0\uFFFD\n 5 false}", "&{1\uFFFD\n 10 false}", "&{2\uFFFD\n 15 false}", "&{ 15 true}"} {
			piece := must(schedule.LogFrom(r.Context(), r.s, id, "a", "", 1, next))
			r.equal(piece, want)
			next = piece.Next
			pass(day)
		}
		r.equal(must(schedule.LogFrom(r.Context(), r.s, id, "a", "", 1, 9)).Text, "\n2\uFFFD\n")
		_, err := schedule.LogFrom(r.Context(), r.s, id, "a", "", 2, 0)
		r.refused(err, "no attempt 2")
	})
}

func TestALongLogIsFollowedPastItsHead(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntasks: {a: {do: it}}")
		r.do = func(ctx context.Context, _ task.Order, log io.Writer) (err error) {
			for burst := 0; burst < 8 && err == nil; burst++ {
				for line := range 2000 {
					fmt.Fprintf(log, "%099d\n", 2000*burst+line)
				}
				err = work(ctx, day)
			}
			return err
		}
		id, next := r.trigger("f", ""), 0
		defer r.serve(r.options())()
		pass(day / 2)
		for burst := range 8 {
			piece := must(schedule.LogFrom(r.Context(), r.s, id, "a", "", 1, next))
			r.equal([]any{len(piece.Text), strings.HasPrefix(piece.Text, fmt.Sprintf("%099d\n", 2000*burst))}, "[200000 true]")
			next = piece.Next
			pass(day)
		}
		late := must(schedule.LogFrom(r.Context(), r.s, id, "a", "", 1, 0))
		r.equal([]any{strings.Count(late.Text, "left out"), len(late.Text) < 1200_000, late.Next == next, late.Done}, "[1 true true true]")
	})
}
