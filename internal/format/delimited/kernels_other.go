//go:build !amd64 || purego

package delimited

func accelerated() []kernels { return nil }
