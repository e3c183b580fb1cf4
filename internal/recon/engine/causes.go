package engine

// causing is a run's state while it looks for the causes of its breaks.
type causing struct{}

// surveyUsed runs when the passes have ended, while each side's shelf and taken set still hold the rows that they used.
func (r *run) surveyUsed() error { return nil }

// findCauses runs when the tables have been written.
func (r *run) findCauses() error { return nil }
