//go:build !purego

package delimited

import "github.com/klauspost/cpuid/v2"

func accelerated() []kernels {
	if !cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT) {
		return nil
	}
	found := []kernels{{classifyAVX2, indexBMI2}}
	if cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512VBMI2) {
		found = append(found, kernels{classifyAVX512, indexAVX512})
	}
	return found
}

//go:noescape
func classifyAVX2(dst []marks, fussy, data []byte, d dialect)

//go:noescape
func classifyAVX512(dst []marks, fussy, data []byte, d dialect)

//go:noescape
func indexBMI2(job *indexJob)

//go:noescape
func indexAVX512(job *indexJob)
