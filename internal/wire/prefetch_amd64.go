//go:build !purego

package wire

// Prefetch asks the processor to bring b into its cache.
//
//go:noescape
func Prefetch(b []byte)
