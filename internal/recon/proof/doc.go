// Package proof holds the tests that the whole engine answers to. It has no
// code of its own.
//
// The reference (reference_*_test.go) reconciles a row at a time in math/big.
// It shares nothing with the product: a job is built from terms, each of which
// is both the text of an expression and a Go function, so the engine gets the
// text and the reference gets the function. Keep it slow and obvious, and
// change it only to follow docs/plans.md and docs/groups.md, never to follow
// the engine. Only what two texts score is borrowed, from likeness, which
// answers to a plain table of its own.
//
//	go test ./internal/recon/proof -run Random -seeds 5000   # search further
//	go test ./internal/recon/proof -run Random -from 812 -seeds 1 -keep /tmp/job
//	go test ./internal/recon/proof -run Cases -update        # then read the diff
package proof
