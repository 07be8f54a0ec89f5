package train

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/jobkey"
)

// weights returns each class's weight, or nil if the job weighs none.
func (l lossKeys) weights(dataset *data.Dataset) ([]float32, error) {
	classes := dataset.Encoder.Classes()
	switch {
	case !l.Balance && len(l.ClassWeights) == 0:
		return nil, nil
	case !dataset.Encoder.SingleTarget():
		return nil, jobkey.Bad("loss", "weighs the classes of data.target, which the job lacks: weigh them in the task's Loss")
	case len(classes) == 0:
		return nil, jobkey.Bad("loss", `weighs classes, but the target is a number to predict; set data.task = "classification" if it is not`)
	}
	weights := slices.Repeat([]float32{1}, len(classes))
	if l.Balance {
		for class, rows := range dataset.Train.ClassCounts() {
			weights[class] = float32(float64(dataset.Train.Len()) / float64(len(classes)*max(rows, 1)))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.ClassWeights)) {
		class := slices.Index(classes, name)
		if class < 0 {
			class = slices.IndexFunc(classes, func(spelling string) bool { return strings.EqualFold(spelling, name) })
		}
		if class < 0 {
			const shown = 10
			return nil, jobkey.Bad("loss.class_weights."+name, "is not among the classes, which begin %q", classes[:min(len(classes), shown)])
		}
		weights[class] *= float32(l.ClassWeights[name])
	}
	return weights, nil
}
