package service

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// faults returns each mistake once, though the watch and its plan both read the file.
func (f *File) faults() error {
	// The plan takes an input that does not say where its messages are for a file, and objects to each of its keys.
	ofInputs := map[fault.Place]bool{}
	for _, in := range f.Inputs {
		if in.Side != nil {
			f.Pairs(in.Node, "from", "", func(key, _ *plan.Node) { ofInputs[f.Place(key)] = true })
		}
	}
	const noKey = " has no key "
	seen := map[fault.Error]bool{}
	return slices.DeleteFunc(slices.Clone(fault.In(f.Err())), func(e *fault.Error) bool {
		said := fault.Error{Place: e.Place, Problem: e.Problem}
		if what, key, is := strings.Cut(e.Problem, noKey); is {
			if said.Problem = key; what == "an entry of from" && ofInputs[e.Place] {
				return true
			}
		}
		again := seen[said]
		seen[said] = true
		return again
	}).Err()
}
