package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tieout/tieout/internal/books/breaks"
)

// narrowFlag refuses "", with which a script's unset variable would widen a filter to everything.
type narrowFlag string

func (f *narrowFlag) Type() string   { return "text" }
func (f *narrowFlag) String() string { return string(*f) }

func (f *narrowFlag) Set(text string) error {
	switch {
	case text == "":
		return errors.New("give a value, or leave the flag out")
	case *f != "" && string(*f) != text:
		return errors.New("the flag already has a value; give it one")
	}
	*f = narrowFlag(text)
	return nil
}

func addSeriesFilter(cmd *cobra.Command, plan, partition *string) {
	cmd.Flags().Var((*narrowFlag)(plan), "plan", "only the plan with this `NAME`")
	cmd.Flags().Var((*narrowFlag)(partition), "partition", "only the partition with this `NAME`")
}

func addDatesFilter(cmd *cobra.Command, from, through, asOf *string) {
	cmd.Flags().Var((*narrowFlag)(from), "from", "only business dates from `DATE`")
	cmd.Flags().Var((*narrowFlag)(through), "through", "only business dates up to and including `DATE`")
	cmd.Flags().Var((*narrowFlag)(asOf), "as-of", "age the breaks as of `DATE` (default: the date of their latest run)")
}

// addBreaksFilter takes the words for the states that the command means by default.
func addBreaksFilter(cmd *cobra.Command, f *breaks.Filter, usual string) {
	flags := cmd.Flags()
	text := func(into *string, name, usage string) { flags.Var((*narrowFlag)(into), name, usage) }
	addSeriesFilter(cmd, &f.Plan, &f.Partition)
	flags.BoolVar(&f.Live, "live", false, "only those that a watch found")
	flags.BoolVar(&f.Nightly, "nightly", false, "only those of runs")
	text(&f.Side, "side", "only the side with this `NAME`")
	text(&f.State, "state", "only this `STATE`: open, cleared, matched, written_off, withdrawn or all (default: "+usual+")")
	text(&f.Reason, "reason", "only this `REASON`, such as no_counterpart")
	text(&f.Assignee, "assignee", "only those assigned to `NAME`")
	flags.BoolVar(&f.Unassigned, "unassigned", false, "only those assigned to nobody")
	text(&f.Currency, "currency", "only the currency `CODE`")
	text(&f.Date, "date", "only the business date `DATE`")
	addDatesFilter(cmd, &f.From, &f.Through, &f.AsOf)
	flags.Func("older-than", "only those more than `DAYS` old", func(text string) error {
		days, err := strconv.Atoi(strings.TrimSuffix(text, "d"))
		if f.OlderThan = &days; err != nil {
			return errors.New("give a number of days, such as 7")
		}
		return nil
	})
	text(&f.MinAmount, "min-amount", "only amounts of at least `AMOUNT`, without their sign")
	text(&f.MaxAmount, "max-amount", "only amounts of at most `AMOUNT`, without their sign")
	flags.BoolVar(&f.Pending, "pending", false, "only open ones within their plan's grace")
	flags.BoolVar(&f.Overdue, "overdue", false, "only open ones past their plan's grace")
	flags.BoolVar(&f.Flagged, "flagged", false, "only those that need another look, in any state")
	flags.BoolVar(&f.Held, "held", false, "only those that unmatch keeps out of runs")
	flags.Var((*setFlag)(&f.Fields), "field", "only those with a field's value, as `name=value`; may be repeated")
	text(&f.Search, "search", "only those with `TEXT` in a field, the key or the detail")
}
