package daily_test

func (d *desk) settle()        {}
func (d *desk) owed() []string { return nil }
