package plan

// BusinessDay reads a file's timezone and cutoff, as a plan has them.
func (d Document) BusinessDay(root *Mapping) (zone string, cutOff int) {
	return d.zone(root.get("timezone")), d.cutOff(root.get("cutoff"), 0)
}
