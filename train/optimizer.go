package train

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/jobkey"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/tensor"
)

const (
	scheduleConstant = string(nn.ConstantSchedule)
	scheduleCosine   = string(nn.CosineSchedule)
	scheduleStep     = string(nn.StepSchedule)
)

// optimizerKeys describes the update, which follows PyTorch's formulas.
type optimizerKeys struct {
	// Kind is "adamw" or "sgd".
	Kind        string  `toml:"kind" json:"kind"`
	LR          float64 `toml:"lr" json:"lr"`
	WeightDecay float64 `toml:"weight_decay" json:"weight_decay"`
	// Momentum is for "sgd" alone, and Betas for "adamw".
	Momentum float64   `toml:"momentum,omitempty" json:"momentum"`
	Betas    []float64 `toml:"betas,omitempty" json:"betas,omitempty"`
	// ClipNorm scales the gradient down where its global norm is above this. Zero turns that off.
	ClipNorm float64 `toml:"clip_norm,omitempty" json:"clip_norm,omitempty"`
	// Warmup is the number of steps over which the rate rises to LR.
	Warmup int `toml:"warmup,omitempty" json:"warmup,omitempty"`
	// Schedule is what the rate does after that: "constant", "cosine" or "step".
	Schedule string `toml:"schedule" json:"schedule"`
	// The "step" schedule multiplies the rate by Gamma every StepSize steps.
	StepSize int     `toml:"step_size,omitempty" json:"step_size,omitempty"`
	Gamma    float64 `toml:"gamma,omitempty" json:"gamma,omitempty"`
	// Groups give some weights other settings. A weight belongs to the first group that matches it.
	Groups []groupKeys `toml:"groups,omitempty" json:"groups,omitempty"`
}

// groupKeys describes a parameter group. A setting that it leaves out is the optimiser's.
type groupKeys struct {
	// Params has patterns for the names of the weights.
	Params      []string `toml:"params" json:"params"`
	LR          *float64 `toml:"lr,omitempty" json:"lr,omitempty"`
	WeightDecay *float64 `toml:"weight_decay,omitempty" json:"weight_decay,omitempty"`
}

const keyGroups = "optimizer.groups"

func (o optimizerKeys) check() error {
	stepwise := o.Schedule == scheduleStep
	switch {
	case o.Kind == "adamw" && o.Momentum != 0:
		return jobkey.Bad("optimizer.momentum", `is for optimizer.kind = "sgd", not "adamw"`)
	case stepwise && o.StepSize <= 0:
		return jobkey.Bad("optimizer.step_size", `must say after how many steps the "step" schedule lowers the rate`)
	case !stepwise && o.StepSize != 0:
		return jobkey.Bad("optimizer.step_size", `is for optimizer.schedule = "step"`)
	case !stepwise && o.Gamma != 0:
		return jobkey.Bad("optimizer.gamma", `is for optimizer.schedule = "step"`)
	}
	return cmp.Or(
		jobkey.OneOf("optimizer.kind", o.Kind, "adamw", "sgd"),
		jobkey.Rate("optimizer.lr", o.LR),
		jobkey.Rate("optimizer.weight_decay", o.WeightDecay),
		jobkey.Fraction("optimizer.momentum", o.Momentum),
		jobkey.Rate("optimizer.clip_norm", o.ClipNorm),
		jobkey.Within("optimizer.warmup", int64(o.Warmup), 0, maxSteps),
		jobkey.OneOf("optimizer.schedule", o.Schedule, scheduleConstant, scheduleCosine, scheduleStep),
		jobkey.Fraction("optimizer.gamma", o.Gamma),
		o.checkBetas(),
		o.checkGroups(),
	)
}

func (o optimizerKeys) checkBetas() error {
	const key = "optimizer.betas"
	switch {
	case len(o.Betas) == 0:
		return nil
	case o.Kind != "adamw":
		return jobkey.Bad(key, `is for optimizer.kind = "adamw", not %q`, o.Kind)
	case len(o.Betas) != 2:
		return jobkey.Bad(key, "must list two numbers, such as [0.9, 0.999], not %d", len(o.Betas))
	}
	return cmp.Or(jobkey.Fraction(key, o.Betas[0]), jobkey.Fraction(key, o.Betas[1]))
}

func (o optimizerKeys) checkGroups() error {
	for i, group := range o.Groups {
		if len(group.Params) == 0 {
			return jobkey.Bad(keyGroups, `has no params in group %d: list patterns, as in params = ["*.bias"]`, i+1)
		}
		if err := cmp.Or(jobkey.Rate("lr", valueOr(group.LR, 0)), jobkey.Rate("weight_decay", valueOr(group.WeightDecay, 0))); err != nil {
			return jobkey.Bad(keyGroups, "has a fault in group %d: %v", i+1, err)
		}
	}
	return nil
}

func valueOr(given *float64, otherwise float64) float64 {
	if given == nil {
		return otherwise
	}
	return *given
}

// groups matches the groups' patterns against a model's weights, and leaves out the frozen ones.
func (o optimizerKeys) groups(weights map[string]tensor.Tensor, frozen []string) (groups []nn.ParamGroup, err error) {
	taken := map[string]bool{}
	for i, keys := range o.Groups {
		names, err := matchWeights(keyGroups, keys.Params, weights)
		if err != nil {
			return nil, err
		}
		if names = slices.DeleteFunc(names, func(name string) bool { return taken[name] }); len(names) == 0 {
			return nil, jobkey.Bad(keyGroups, "leaves no weight for group %d, as a weight belongs to the first group that matches it: move this one up", i+1)
		}
		group := nn.ParamGroup{LR: valueOr(keys.LR, o.LR), WeightDecay: valueOr(keys.WeightDecay, o.WeightDecay)}
		for _, name := range names {
			if taken[name] = true; !slices.Contains(frozen, name) {
				group.Names = append(group.Names, name)
			}
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// schedule is that of a run of the given length.
func (o optimizerKeys) schedule(steps int64) nn.Schedule {
	return nn.Schedule{Kind: nn.ScheduleKind(o.Schedule), Warmup: int64(o.Warmup), Steps: steps, StepSize: int64(o.StepSize), Gamma: o.Gamma}
}

func (o optimizerKeys) build(weights map[string]tensor.Tensor) (*nn.Optimizer, error) {
	if o.Kind == "sgd" {
		return nn.NewSGD(weights, nn.SGDConfig{LR: o.LR, Momentum: o.Momentum, WeightDecay: o.WeightDecay})
	}
	config := nn.DefaultAdamW()
	config.LR, config.WeightDecay = o.LR, o.WeightDecay
	if len(o.Betas) > 0 {
		config.Beta1, config.Beta2 = o.Betas[0], o.Betas[1]
	}
	return nn.NewAdamW(weights, config)
}
