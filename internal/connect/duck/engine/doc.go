// Package engine links DuckDB into a program, which can then be the owner that the package duck starts.
// Import it for its effect, in a main package or a test. Without cgo it is empty.
package engine
