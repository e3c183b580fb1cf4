package match

import (
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Meeting returns those of the rows that meet a condition, as a pass judges them. They last until the evaluator is reset, or room is used again.
func Meeting(eval *expr.Evaluator, room *[]int32, c *plan.Condition, in expr.Input, rows []int32) []int32 {
	return meeting(eval, room, c, in, rows)
}
