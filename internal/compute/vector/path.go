package vector

import (
	"golang.org/x/sys/cpu"

	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// An instructionSet is one form of the generated loops.
type instructionSet uint8

const (
	onGo instructionSet = iota
	onAVX2
	onAVX512
	onNEON
)

var active = func() instructionSet {
	path, _ := kernel.Active() // NewEngine reports the error.
	return instructionSetOf(path)
}()

func instructionSetOf(path *kernel.Path) instructionSet {
	set := map[string]instructionSet{"avx2": onAVX2, "avx512": onAVX512, "neon": onNEON}[path.Name]
	if set == onAVX512 && (!cpu.X86.HasAVX512VL || !cpu.X86.HasAVX512DQ) {
		return onAVX2 // The products need only AVX-512's foundation.
	}
	return set
}

// choose is the twins' selection.
func choose[T float32 | float64](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
