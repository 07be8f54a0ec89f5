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
	Name    string
	Float32 *Gemm[float32, float32]

	vector vectorOps
}

var portable = &Path{Name: "go", Float32: &portableFloat32}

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
