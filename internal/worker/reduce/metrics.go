package reduce

import "github.com/lockstep/lockstep/summary"

// Metrics returns a finished run's figures: the program's own, or else the scalars of the last step.
func Metrics(own map[string]float64, lastStep []summary.Point) map[string]float64 {
	if len(own) > 0 {
		return own
	}
	scalars := map[string]float64{}
	for _, point := range lastStep {
		if point.Value.Kind() == summary.KindScalar {
			scalars[point.Tag] = point.Value.Scalar()
		}
	}
	return scalars
}
