package forward

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/model"
)

// A Score holds a task's tallies over some rows. They become figures only once all rows are added up.
type Score struct {
	// Loss is what training lowers, and so what early stopping watches.
	Loss model.Tally
	// Tallies follow the task's metrics.
	Tallies []model.Tally

	metrics []model.Metric
}

// NewScore returns the score of no rows.
func NewScore(m *models.Model) *Score {
	return &Score{Tallies: make([]model.Tally, len(m.Task.Metrics)), metrics: m.Task.Metrics}
}

// Add measures the runner's last Forward.
func (s *Score) Add(r *Runner) error {
	sum, count, err := r.Loss()
	if err != nil {
		return err
	}
	s.Loss.Sum += sum.Scalar()
	s.Loss.Count += count
	for i, metric := range s.metrics {
		part := metric.Measure(r.pass, r.outputs)
		if err = r.Tape.Err(); err == nil {
			err = addTally(&s.Tallies[i], part)
		}
		if err != nil {
			return fmt.Errorf("metric %q: %w", metric.Name, err)
		}
	}
	return nil
}

func addTally(total *model.Tally, part model.Tally) error {
	if len(total.Sums) == 0 {
		total.Sums = make([]float64, len(part.Sums))
	}
	if len(part.Sums) != len(total.Sums) {
		return fmt.Errorf("one pass gave %d Sums and another %d, but all must give the same number", len(total.Sums), len(part.Sums))
	}
	for i, sum := range part.Sums {
		total.Sums[i] += sum
	}
	total.Sum += part.Sum
	total.Count += part.Count
	total.Values = append(total.Values, part.Values...)
	return nil
}

// Figures returns the mean loss and the metrics, as far as the rows define them. Call it once.
func (s *Score) Figures() map[string]float64 {
	figures := map[string]float64{}
	if loss, defined := models.Mean(s.Loss); defined {
		figures[models.LossMetric] = loss
	}
	for i, metric := range s.metrics {
		if value, defined := metric.Finish(s.Tallies[i]); defined {
			figures[metric.Name] = value
		}
	}
	return figures
}

// CheckTallies names the first metric whose tally could not be added to other replicas'.
func (s *Score) CheckTallies() error {
	for i, t := range s.Tallies {
		if notFinite(t.Sum) || notFinite(t.Count) || IndexNotFinite(t.Sums) >= 0 || IndexNotFinite(t.Values) >= 0 {
			return fmt.Errorf("metric %q: Measure returned a number that is not finite", s.metrics[i].Name)
		}
	}
	return nil
}

// CheckFigures names the first figure that a run's state could not hold.
func CheckFigures(figures map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(figures)) {
		if notFinite(figures[name]) {
			return fmt.Errorf("metric %q is %v; where the rows do not define a metric, its Finish must return false", name, figures[name])
		}
	}
	return nil
}

func notFinite[T float32 | float64](v T) bool { return !(math.Abs(float64(v)) <= math.MaxFloat64) }

// IndexNotFinite returns the place of the first NaN or infinity, or -1.
func IndexNotFinite[T float32 | float64](values []T) int { return slices.IndexFunc(values, notFinite) }
