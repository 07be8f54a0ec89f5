package nn

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/attention"
	"github.com/lockstep/lockstep/internal/compute/kernel"
)

// Rotary gives x, of shape […, length, heads·size], the rotary positions 0 to length-1, as Llama does: entries i and
// i + size/2 of a head are a point, which position p turns by the angle p·theta^(-2i/size). Theta is usually 10,000.
// [Tape.CausalAttention] can do this itself, without the copy.
func (t *Tape) Rotary(x Value, heads int, theta float64) Value {
	if !t.begin("Rotary", x) {
		return Value{}
	}
	in := x.view()
	if in.Rank() < 2 || heads < 1 || in.Dim(-1) == 0 || in.Dim(-1)%heads != 0 {
		return t.fail(fmt.Errorf("input %s is not […, length, heads·size] for %d heads", in, heads))
	}
	op := keep(t, rotation{t.rotary(in.Dim(-1)/heads, theta, in.Dim(-2)), heads})
	return t.record(op.run(t, (*attention.Rotary).Turn, t.emptyLike(in), x.dense()), op)
}

type rotation struct {
	table *attention.Rotary
	heads int
}

func (op *rotation) backward(t *Tape, n *node, grad array) {
	grad = t.dense(grad)
	t.addGrad(n.inputs[0], op.run(t, (*attention.Rotary).TurnBack, t.spare(grad), grad))
}

type turner func(table *attention.Rotary, dst, src attention.Matrix, first int)

func (op *rotation) run(t *Tape, turn turner, dst, src array) array {
	type args struct {
		*rotation
		turn     turner
		dst, src array
	}
	headLen := src.Dim(-2) * src.Dim(-1) / op.heads
	inParallel(t, src.Len()/max(headLen, 1), rowGrain(headLen), args{op, turn, dst, src}, func(s *args, from, to int) {
		for i := from; i < to; i++ {
			s.turn(s.table, s.dst.head(i/s.heads, i%s.heads, s.heads), s.src.head(i/s.heads, i%s.heads, s.heads), 0)
		}
	})
	return dst
}

// head returns one head of one sequence of a contiguous array of […, length, heads·size].
func (a array) head(sequence, head, heads int) attention.Matrix {
	length, width := a.Dim(-2), a.Dim(-1)
	return kernel.Strided(a.floats()[sequence*length*width+head*(width/heads):], length, width/heads, width)
}

type rotaryKey struct {
	size  int
	theta float64
}

// rotary returns angles for so many positions. The tape keeps them from pass to pass.
func (t *Tape) rotary(size int, theta float64, positions int) *attention.Rotary {
	switch {
	case !(theta >= 1 && theta <= math.MaxFloat64):
		t.fail(fmt.Errorf("the rotary theta is %v, want a finite number from 1", theta))
	case size%2 != 0:
		t.fail(fmt.Errorf("a head has %d entries, but rotary positions turn them in pairs", size))
	}
	if t.err != nil {
		return nil
	}
	key := rotaryKey{size, theta}
	if t.rotaries[key] == nil {
		t.rotaries[key] = attention.NewRotary(size, theta)
	}
	t.rotaries[key].Extend(positions)
	return t.rotaries[key]
}
