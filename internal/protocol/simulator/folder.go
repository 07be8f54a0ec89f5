package simulator

import (
	"encoding/binary"
	"slices"
)

// A point stands for all the summaries of one step, or for a part of them on its way.
type point struct {
	step  int64
	value uint64 // the sum of the parts
}

const pointBytes = 16

// encode returns a part of a step's summaries, or nothing for a step that has none.
func (p *program) encode(step int64, value uint64) []byte {
	if p.summaryEvery == 0 || step%p.summaryEvery != 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(step)), value) //nolint:gosec // steps are positive
}

// combine adds up the parts of each step.
func combine(encoded []byte) (points []point) {
	for part := range slices.Chunk(encoded, pointBytes) {
		step := int64(binary.BigEndian.Uint64(part)) //nolint:gosec // encode wrote it
		if len(points) == 0 || points[len(points)-1].step != step {
			points = append(points, point{step: step})
		}
		points[len(points)-1].value += binary.BigEndian.Uint64(part[8:])
	}
	return points
}

// calmRun is what one worker, left in peace, has made of the program so far.
type calmRun struct {
	state  state
	after  []state // by step
	points []point
}

// calmUpTo returns the calm run, with the points up to a step.
func (w *world) calmUpTo(step int64) (after state, points []point) {
	c, p := &w.calm, &w.program
	if c.after == nil {
		c.after = []state{{}}
	}
	for c.state.step < step {
		var encoded []byte
		for before := c.state.step; c.state.step == before; {
			total := p.calmTotal(c.state)
			encoded = slices.Concat(encoded, p.encode(before+1, total), p.encode(before+1, c.state.bits))
			c.state = p.apply(c.state, total)
		}
		c.after, c.points = append(c.after, c.state), append(c.points, combine(encoded)...)
	}
	return c.after[step], upToStep(c.points, step)
}

func upToStep(points []point, step int64) []point {
	count, _ := slices.BinarySearchFunc(points, step+1, func(p point, step int64) int { return int(p.step - step) })
	return points[:count]
}

// A folder is the model of a run's folder. It outlives its coordinator, unless the machine is lost.
type folder struct {
	checkpoint state
	writing    *state
	points     []point
	flushed    int // of the points; a kill loses the rest
	members    int
	hasInputs  bool
}

// storedStep is as far as the folder can tell that it has the summaries.
func (f *folder) storedStep() int64 {
	if f.flushed == 0 {
		return f.checkpoint.step
	}
	return max(f.checkpoint.step, f.points[f.flushed-1].step)
}

func (f *folder) flush() { f.flushed = len(f.points) }

func (f *folder) append(points ...point) {
	for _, p := range points {
		if last := len(f.points) - 1; last >= 0 && f.points[last].step >= p.step {
			fail("the summaries of step %d are counted twice, or out of order", p.step)
		}
		f.points = append(f.points, p)
	}
}

func (f *folder) rewind(step int64) {
	if step < f.checkpoint.step {
		fail("a rewind to step %d loses the checkpoint of step %d", step, f.checkpoint.step)
	}
	f.points = upToStep(f.points, step)
	f.flush()
}

// checkFolder checks that a folder has the summaries of each step exactly once, up to a step and as far as it goes beyond.
func (w *world) checkFolder(f *folder, step int64) {
	if len(f.points) > 0 {
		step = max(step, f.points[len(f.points)-1].step)
	}
	if w.program.impureFrom > 0 {
		step = min(step, w.program.impureFrom-1)
	}
	if _, want := w.calmUpTo(step); !slices.Equal(upToStep(f.points, step), want) {
		fail("summaries are lost or wrong: a folder has %v, and a calm run has %v up to step %d", f.points, want, step)
	}
	if saved := f.checkpoint; saved.step <= step && saved != w.calm.after[saved.step] {
		fail("the checkpoint of step %d is not that of a calm run", saved.step)
	}
}
