package nn

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/compute/vector"
)

// SwiGLU returns SiLU(gate)·up, of shape […, width]. Each row of x […, 2·width] is the gate and then up,
// as one [Tape.Linear] gives them.
func (t *Tape) SwiGLU(x Value) Value {
	if !t.begin("SwiGLU", x) {
		return Value{}
	}
	in := x.view()
	if in.Rank() == 0 || in.Dim(-1)%2 != 0 {
		return t.fail(fmt.Errorf("input %s is not […, 2·width]", in))
	}
	dims := in.Dims()
	dims[len(dims)-1] /= 2
	type args struct{ y, x array }
	y := t.empty(dims...)
	inParallel(t, y.height(), rowsIn(float32Grain, y.Dim(-1)), args{y, x.dense()}, func(s *args, from, to int) {
		y, x, width := s.y.floats(), s.x.floats(), s.y.Dim(-1)
		for at := from * width; at < to*width; at += width {
			vector.SwiGLU(y[at:at+width], x[2*at:], x[2*at+width:])
		}
	})
	return t.record(y, gating{})
}

type gating struct{}

func (gating) backward(t *Tape, n *node, grad array) {
	type args struct{ dst, grad, x array }
	x := n.inputs[0].dense()
	dst := t.emptyLike(x)
	inParallel(t, grad.height(), rowsIn(float32Grain, grad.Dim(-1)), args{dst, t.dense(grad), x}, func(s *args, from, to int) {
		dst, grad, x, width := s.dst.floats(), s.grad.floats(), s.x.floats(), s.grad.Dim(-1)
		for at := from * width; at < to*width; at += width {
			vector.SwiGLUGrad(dst[2*at:2*at+width], dst[2*at+width:], grad[at:], x[2*at:], x[2*at+width:])
		}
	})
	t.addGrad(n.inputs[0], dst)
}
