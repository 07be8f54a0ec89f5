package tensor

import "github.com/lockstep/lockstep/internal/compute/kernel"

// maxPackedBytes bounds the packed forms kept for frozen tensors, and those of one
// shared operand. It holds two forms of a model of 500 MB. Beyond it operands
// are packed a block at a time, with the same results.
const maxPackedBytes = 1 << 30

// Freeze promises that the tensors do not change until Thaw. The engine then packs
// each once, for all the products that use it or a view of it.
func (e *Engine) Freeze(tensors ...Tensor) {
	for i := range tensors {
		// A view with gaps says nothing of the memory in them.
		if t := &tensors[i]; len(t.data) > 0 && len(t.data) == t.distinctLen(t.rank)*t.dtype.Size() && !e.packs.isFrozen(t) {
			e.packs.frozen = append(e.packs.frozen, t.data)
		}
	}
}

// Thaw ends every promise of Freeze, and drops the packed forms. Their memory is reused.
func (e *Engine) Thaw() {
	c := &e.packs
	clear(c.frozen)
	clear(c.forms)
	c.frozen, c.keptBytes = c.frozen[:0], 0
	c.kept.reset()
}

// A packCache holds the packed forms of whole operands.
type packCache struct {
	frozen    [][]byte
	forms     map[packKey][]byte
	kept      arena // forms of frozen tensors, until Thaw
	keptBytes int
	passing   arena // forms of operands that one product's batch shares
}

// A packKey is one view of frozen memory, in one form. It stays
// within 128 bytes, above which a Go map allocates every key.
type packKey struct {
	first   *byte
	strides [MaxRank]int
	dims    [MaxRank]int32 // bounded by maxPackedBytes
	dtype   DType
	packForm
}

// A packForm is one side of a product, or else a variant that another package defines.
type packForm struct {
	side      kernel.Side
	conjugate bool
	variant   int
}

func packKeyOf(t *Tensor, form packForm) packKey {
	key := packKey{first: &t.data[0], strides: t.strides, dtype: t.dtype, packForm: form}
	for axis := range t.rank {
		key.dims[axis] = 1 // a broadcast batch axis is packed once, whatever its length
		if t.strides[axis] != 0 || axis >= t.rank-2 {
			key.dims[axis] = int32(t.dims[axis])
		}
	}
	return key
}

func (c *packCache) isFrozen(t *Tensor) bool {
	for _, span := range c.frozen {
		if startOf(span) <= startOf(t.data) && startOf(t.data)+uintptr(len(t.data)) <= startOf(span)+uintptr(len(span)) {
			return true
		}
	}
	return false
}

func (c *packCache) touchesFrozen(t *Tensor) bool {
	for _, span := range c.frozen {
		if t.sharesMemory(&Tensor{data: span}) {
			return true
		}
	}
	return false
}

// formOf returns memory for t's packed form, and whether it is filled already. It
// returns nil if the form would be used only once.
func (c *packCache) formOf(t *Tensor, side kernel.Side, conjugate bool, size int, shared bool) (form []byte, filled bool) {
	if form, filled = c.keptForm(t, packForm{side: side, conjugate: conjugate}, size); form == nil && shared {
		return c.passing.take(size), false
	}
	return form, filled
}

// keptForm is formOf for a frozen tensor alone.
func (c *packCache) keptForm(t *Tensor, kind packForm, size int) (form []byte, filled bool) {
	if !c.isFrozen(t) {
		return nil, false
	}
	key := packKeyOf(t, kind)
	if form, filled = c.forms[key]; filled || c.keptBytes+size > maxPackedBytes {
		return form, filled
	}
	if c.forms == nil {
		c.forms = map[packKey][]byte{}
	}
	c.keptBytes += size
	c.forms[key] = c.kept.take(size)
	return c.forms[key], false
}

// distinctLen counts the indices into t's leading axes, leaving out broadcast repeats.
func (t *Tensor) distinctLen(axes int) int {
	n := 1
	for axis := range axes {
		if t.strides[axis] != 0 {
			n *= t.dims[axis]
		}
	}
	return n
}
