package nn

import (
	"cmp"
	"fmt"
	"slices"
)

// A ParamGroup is some weights with their own rate and weight decay.
// Both are always the group's: 0 means 0, and not the optimiser's setting.
type ParamGroup struct {
	Names       []string
	LR          float64
	WeightDecay float64
}

// group is a ParamGroup within an Optimizer.
type group struct {
	lr, weightDecay float64
	rate            float64 // of the current step
}

// SetGroups replaces the optimiser's groups. A weight that is in no group has
// the optimiser's own settings. Like the rate, groups are no part of the state.
// After an error nothing has changed.
func (o *Optimizer) SetGroups(groups ...ParamGroup) error {
	const op = "SetGroups"
	if err := o.checkMade(op); err != nil {
		return err
	}
	all, groupOf := []group{o.groups[0]}, make([]int, len(o.weights))
	for i, g := range groups {
		of := fmt.Sprintf(" of group %d", i+1)
		if err := cmp.Or(checkSetting(op, "LR"+of, g.LR, unlimited), checkSetting(op, "WeightDecay"+of, g.WeightDecay, unlimited)); err != nil {
			return err
		}
		for _, name := range g.Names {
			at, found := slices.BinarySearchFunc(o.weights, name, func(w trainedWeight, name string) int { return cmp.Compare(w.name, name) })
			if !found {
				return fmt.Errorf("nn: %s: group %d names %q, which is not one of the optimiser's weights", op, i+1, name)
			}
			if other := groupOf[at]; other != 0 && other != i+1 {
				return fmt.Errorf("nn: %s: weight %q is in groups %d and %d, but can be in only one", op, name, other, i+1)
			}
			groupOf[at] = i + 1
		}
		all = append(all, group{lr: g.LR, weightDecay: g.WeightDecay})
	}
	o.groups = all
	for i := range o.weights {
		o.weights[i].group = groupOf[i]
	}
	return nil
}

// setRates works out each group's rate for a step.
func (o *Optimizer) setRates(op string, step int64) error {
	proportion := 1.0
	if configured := o.groups[0].lr; configured != 0 {
		proportion = o.lr / configured
	}
	for i := range o.groups {
		g, lr := &o.groups[i], o.lr
		if i > 0 {
			lr = g.lr * proportion
		}
		g.rate = o.schedule.Rate(lr, step)
		if err := checkSetting(op, "LR", g.rate, unlimited); err != nil {
			return err
		}
	}
	return nil
}
