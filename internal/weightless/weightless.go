// Package weightless lets a model be built and checked without the memory of its weights.
//
// A user's code hands its seed to package nn, and nothing else. So a [Check] has a seed of its own, by which nn knows it.
// The first few MiB of weights from that seed are what the job's seed gives. The others are blank:
// zeros that nobody writes, which the system therefore need not store. Nothing is drawn or loaded into them, and they get no gradient.
package weightless

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/lockstep/lockstep/tensor"
)

const (
	// roomForWeights is enough for a small model to be checked exactly as a worker builds it.
	roomForWeights = 4 << 20
	// A weight of up to smallWeight bytes is never blank. Biases and scales then keep a pass from being all zeros.
	smallWeight = 16 << 10
	// seedDistance takes a check's seed far from any that a job or a user's code would choose.
	seedDistance = 0xb7e151628aed2a6b
)

// A Check is one building of a model, from Begin to End.
type Check struct {
	// Seed stands in for the job's seed until End.
	Seed uint64

	jobSeed uint64
	room    int
	blanks  [][]byte
}

var (
	mu     sync.Mutex // guards checks, and each one's room and blanks
	checks = map[uint64]*Check{}
	// anyCheck spares a worker the lock, as it asks about each weight in each pass.
	anyCheck atomic.Bool
)

// Begin starts the check of a job with that seed. Other goroutines may build models meanwhile.
func Begin(jobSeed uint64) *Check {
	mu.Lock()
	defer mu.Unlock()
	c := &Check{Seed: jobSeed + seedDistance, jobSeed: jobSeed, room: roomForWeights}
	for checks[c.Seed] != nil {
		c.Seed += seedDistance
	}
	checks[c.Seed] = c
	anyCheck.Store(true)
	return c
}

// End gives back whatever a user's code has written into blank weights. They stay readable, as that code may have kept them.
func (c *Check) End() {
	mu.Lock()
	defer mu.Unlock()
	delete(checks, c.Seed)
	anyCheck.Store(len(checks) > 0)
	for _, blank := range c.blanks {
		releasePages(blank)
	}
}

// HasBlanks reports whether any weight is blank.
func (c *Check) HasBlanks() bool {
	mu.Lock()
	defer mu.Unlock()
	return len(c.blanks) > 0
}

// JobSeed returns the seed that a check's stands in for, and any other seed as it is.
func JobSeed(seed uint64) uint64 {
	mu.Lock()
	defer mu.Unlock()
	if c := checks[seed]; c != nil {
		return c.jobSeed
	}
	return seed
}

// NewWeight returns float32 zeros, which may be blank if the seed is a check's.
func NewWeight(seed uint64, dims ...int) (tensor.Tensor, error) {
	if size, err := tensor.SizeOf(tensor.Float32, dims...); err == nil {
		if blank := blankFor(seed, size); blank != nil {
			return tensor.FromBytes(tensor.Float32, blank, dims...)
		}
	}
	return tensor.Zeros(tensor.Float32, dims...)
}

// blankFor returns nil if the weight is to be real.
func blankFor(seed uint64, size int) []byte {
	mu.Lock()
	defer mu.Unlock()
	c := checks[seed]
	if c == nil {
		return nil
	}
	if size <= max(c.room, smallWeight) {
		c.room -= size
		return nil
	}
	return c.addBlank(size)
}

func (c *Check) addBlank(size int) []byte {
	blank := zeroPages(size)
	if blank != nil {
		c.blanks = append(c.blanks, blank)
	}
	return blank
}

// IsBlank reports whether t is a blank weight, or a contiguous part of one.
func IsBlank(t tensor.Tensor) bool { return checkOf(t) != nil }

// BlankForm returns so many blank zeros in place of another form of a blank weight, such as a packed one. For any other weight it returns nil.
func BlankForm(weight tensor.Tensor, length int) []float32 {
	c := checkOf(weight)
	if c == nil {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	blank := c.addBlank(length * tensor.Float32.Size())
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(blank))), len(blank)/tensor.Float32.Size())
}

func checkOf(t tensor.Tensor) *Check {
	if !anyCheck.Load() || !t.Valid() || !t.IsContiguous() {
		return nil
	}
	start := addressOf(t.Bytes())
	holdsStart := func(blank []byte) bool { return start-addressOf(blank) < uintptr(len(blank)) }
	mu.Lock()
	defer mu.Unlock()
	for _, c := range checks {
		if slices.ContainsFunc(c.blanks, holdsStart) {
			return c
		}
	}
	return nil
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
