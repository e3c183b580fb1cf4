package record

// Patience is for a test that does not run in parallel.
var Patience = &patience
