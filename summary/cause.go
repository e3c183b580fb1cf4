package summary

// Cause is a group of breaks that one thing would explain.
type Cause struct{}
