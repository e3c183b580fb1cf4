package daily

// tidy does what may follow a run and need not be part of it.
func (r *recording) tidy() {}
