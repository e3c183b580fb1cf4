//go:build !amd64 || purego

package delimited

func fastest() kernels { return portable }
