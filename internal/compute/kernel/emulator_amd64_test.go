package kernel

import "os"

// Bochs 2.7 rounds a tie in VCVTPS2PH away from even, as no CPU does. Under it the
// AVX-512 tiles feed Go's conversion; the vector one is AVX2's, and is tested natively.
func init() {
	if os.Getenv("LOCKSTEP_EMULATOR") == "bochs" {
		avx512.Float16.finish = halfKernels{halfFormat: float16Format}.finish
	}
}
