package summary

// Provenance ties a result to its plan, and to its own files.
type Provenance struct{}
