package nn

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/compute/detmath"
)

// A ScheduleKind says how the learning rate moves after the warm-up.
type ScheduleKind string

// The kinds of [Schedule].
const (
	ConstantSchedule ScheduleKind = "constant"
	CosineSchedule   ScheduleKind = "cosine" // PyTorch's CosineAnnealingLR, down to 0
	StepSchedule     ScheduleKind = "step"   // PyTorch's StepLR
)

// A Schedule gives each step's learning rate. The zero Schedule is constant.
type Schedule struct {
	Kind ScheduleKind
	// Warmup is the number of steps over which the rate first rises in a straight line.
	Warmup int64
	// Steps is the length of the run, with the warm-up. Only CosineSchedule needs it.
	Steps int64
	// StepSchedule multiplies the rate by Gamma every StepSize steps.
	StepSize int64
	Gamma    float64
}

// Rate returns the rate at a step, counted from 1, of a run whose full rate is lr.
// Where the schedule defines none, the rate is NaN, which [Optimizer.Step] refuses.
func (s Schedule) Rate(lr float64, step int64) float64 {
	done := step - s.Warmup - 1
	switch {
	case step <= s.Warmup:
		return lr * (float64(step) / float64(s.Warmup))
	case s.Kind == "" || s.Kind == ConstantSchedule:
		return lr
	case s.Kind == CosineSchedule:
		return lr * (1 + detmath.Cos(math.Pi*float64(done)/float64(s.Steps-s.Warmup))) / 2
	case s.Kind == StepSchedule && s.StepSize != 0:
		return lr * detmath.Pow(s.Gamma, float64(done/s.StepSize))
	}
	return math.NaN()
}

// SetSchedule makes each [Optimizer.Step] work out its rates from its step's
// number. The schedule applies to the optimiser's rate and to each group's.
func (o *Optimizer) SetSchedule(s Schedule) error {
	if err := s.check("SetSchedule"); err != nil {
		return err
	}
	o.schedule = s
	return nil
}

func (s Schedule) check(op string) error {
	if s.Warmup < 0 {
		return fmt.Errorf("nn: %s: Warmup is %d, want at least 0", op, s.Warmup)
	}
	switch s.Kind {
	case "", ConstantSchedule:
		return nil
	case CosineSchedule:
		if s.Steps < 1 {
			return fmt.Errorf("nn: %s: Steps is %d, but a cosine needs the length of the run", op, s.Steps)
		}
		return nil
	case StepSchedule:
		if s.StepSize < 1 {
			return fmt.Errorf("nn: %s: StepSize is %d, want at least 1", op, s.StepSize)
		}
		return checkSetting(op, "Gamma", s.Gamma, unlimited)
	}
	return fmt.Errorf("nn: %s: Kind is %q, want %q, %q or %q", op, s.Kind, ConstantSchedule, CosineSchedule, StepSchedule)
}
