package scores

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/models"
	"github.com/lockstep/lockstep/internal/predictor"
)

// The rows are measured once for each column, so a large file gives a sample. A small one is shuffled several times.
const (
	mostRows, fewestRows   = 20_000, 1000
	mostRowsInAll          = 2_000_000
	mostFeatures           = 1 << 25
	enoughRows, mostRounds = 5000, 5
)

// NewShuffler returns what keeps the rows for [Measure].
func NewShuffler(e *encode.Encoder) *encode.Shuffler {
	rows := min(mostRows, max(mostRowsInAll/len(e.Columns()), fewestRows))
	return e.NewShuffler(max(min(rows, mostFeatures/max(e.Width(), 1)), 2))
}

// Importance is how much worse a model does when a column's values are shuffled among the rows.
type Importance struct {
	Rows, Rounds int
	// Metrics begin with the loss.
	Metrics []string
	// Columns have the costliest first.
	Columns []ColumnCost
}

// A ColumnCost has a cost for each of the metrics: a rise of the loss or of the rmse, or a fall of the accuracy.
type ColumnCost struct {
	Name  string
	Costs []float64
}

// Measure shuffles each column in turn. Name is the file's, for messages.
func Measure(p *predictor.Predictor, rows *encode.Shuffler, name string) (*Importance, error) {
	plain, err := p.Evaluate(rows.Rows(-1, 0), name, nil)
	if err != nil {
		return nil, err
	}
	result := &Importance{Rows: rows.Len(), Rounds: min((enoughRows+rows.Len()-1)/rows.Len(), mostRounds), Metrics: []string{models.LossMetric}}
	signs := map[string]float64{models.LossMetric: 1, "rmse": 1, "accuracy": -1}
	for _, metric := range []string{"accuracy", "rmse"} {
		if _, has := plain.Metrics[metric]; has {
			result.Metrics = append(result.Metrics, metric)
		}
	}
	var columns errgroup.Group
	columns.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range p.Inputs() {
		costs := make([]float64, len(result.Metrics))
		result.Columns = append(result.Columns, ColumnCost{column, costs})
		columns.Go(func() error {
			for round := range result.Rounds {
				shuffled, err := p.Evaluate(rows.Rows(i, round), name, nil)
				if err != nil {
					return err
				}
				for m, metric := range result.Metrics {
					costs[m] += (shuffled.Metrics[metric] - plain.Metrics[metric]) / (signs[metric] * float64(result.Rounds))
				}
			}
			return nil
		})
	}
	err = columns.Wait()
	slices.SortStableFunc(result.Columns, func(a, b ColumnCost) int { return cmp.Compare(b.Costs[0], a.Costs[0]) })
	return result, err
}
