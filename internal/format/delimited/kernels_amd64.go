//go:build !purego

package delimited

import "github.com/klauspost/cpuid/v2"

func fastest() kernels {
	if cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT) {
		return kernels{classifyAVX2, indexBMI2}
	}
	return portable
}

//go:noescape
func classifyAVX2(dst []marks, data []byte, d dialect)

//go:noescape
func indexBMI2(job *indexJob)
