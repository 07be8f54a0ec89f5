package kernel

import (
	"fmt"
	"os"
	"strings"
)

// pathVariable is the environment variable that forces a path.
const pathVariable = "LOCKSTEP_KERNEL"

// A Path is the set of kernels for one instruction set.
type Path struct {
	Name string

	Float16, BFloat16 *Gemm[uint16, float32]
	Float32           *Gemm[float32, float32]
	Float64           *Gemm[float64, float64]
	Complex64         *Gemm[complex64, float32]
	Complex128        *Gemm[complex128, float64]

	vector vectorOps
}

// Int32 is built on demand, so that a program that only runs layers links none of its tiles.
func (p *Path) Int32() *Gemm[int32, int32] {
	if g := vectorInt32(p); g != nil {
		return g
	}
	return portableGemm(fuseRowInt32)
}

// A kernelSet is what an instruction set supplies. The rest of its path is built on that.
type kernelSet struct {
	float32           *Gemm[float32, float32]
	float64           *Gemm[float64, float64]
	float16, bfloat16 halfKernels
	complex64         expander[float32]
	complex128        expander[float64]
	gather64          gatherers[float32]
	gather128         gatherers[float64]
	sparse            sparseKernels
	vector            vectorOps
}

func newPath(name string, k kernelSet) *Path {
	return &Path{
		Name:       name,
		Float16:    halfGemm(k.float32, k.float16),
		BFloat16:   withSparse(halfGemm(k.float32, k.bfloat16), k.sparse, k.float32.pack),
		Float32:    withSparse(k.float32, k.sparse, k.float32.pack),
		Float64:    k.float64,
		Complex64:  complexGemm[complex64](k.float32, k.complex64, k.gather64),
		Complex128: complexGemm[complex128](k.float64, k.complex128, k.gather128),
		vector:     k.vector,
	}
}

var portable = newPath("go", kernelSet{
	float32:  portableGemm(fuseRow),
	float64:  portableGemm(fuseRowFloat64),
	float16:  halfKernels{halfFormat: float16Format, pack: float16Format.pack},
	bfloat16: halfKernels{halfFormat: bfloat16Format, pack: bfloat16Format.pack},
	sparse:   sparsePortable,
})

var active, errActive = choose(os.Getenv(pathVariable))

// Active returns the path of this process. If LOCKSTEP_KERNEL names one that the
// CPU lacks, it returns an error, along with the portable path.
func Active() (*Path, error) { return active, errActive }

// Paths returns the paths that this CPU has, the fastest first.
func Paths() []*Path { return append(vectorPaths(), portable) }

func choose(name string) (*Path, error) {
	var names []string
	for _, p := range Paths() {
		if name == "" || strings.EqualFold(name, p.Name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return portable, fmt.Errorf("%s=%q is not a kernel that this CPU can run: choose from %s",
		pathVariable, name, strings.Join(names, ", "))
}
