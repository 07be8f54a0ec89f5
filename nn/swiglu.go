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
		x, width := s.x.rows(from, to), s.y.Dim(-1)
		vector.SwiGLU(s.y.rows(from, to), x, x[width:], to-from, width, 2*width)
	})
	return t.record(y, gating{})
}

type gating struct{}

func (gating) backward(t *Tape, n *node, grad array) {
	type args struct{ dst, grad, x array }
	x := n.inputs[0].dense()
	dst := t.emptyLike(x)
	inParallel(t, grad.height(), rowsIn(float32Grain, grad.Dim(-1)), args{dst, t.dense(grad), x}, func(s *args, from, to int) {
		dst, x, width := s.dst.rows(from, to), s.x.rows(from, to), s.grad.Dim(-1)
		vector.SwiGLUGrad(dst, dst[width:], s.grad.rows(from, to), x, x[width:], to-from, width, 2*width)
	})
	t.addGrad(n.inputs[0], dst)
}
