package train

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/internal/forward"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
)

// sumsName is the result that holds a round's few float64 sums. The slash keeps it from weights' usual names.
const sumsName = "train/sums"

func sendSums(c *replica.Context, values ...float64) error {
	packed, err := c.Engine.Empty(tensor.Float64, len(values))
	if err != nil {
		return err
	}
	sums, err := tensor.Data[float64](packed)
	if err != nil {
		return err
	}
	copy(sums, values)
	c.Sum(sumsName, packed)
	return nil
}

func receiveSums(total replica.Tensors, into []float64) error {
	sums, err := tensor.Data[float64](total[sumsName])
	if err != nil || len(sums) != len(into) {
		return fmt.Errorf("the total has no %q of %d float64 values", sumsName, len(into))
	}
	copy(into, sums)
	return nil
}

// tallyNames are the results that hold the Sums and the Values of a metric's tally.
func tallyNames(metric int) (sums, values string) {
	prefix := "validation/" + strconv.Itoa(metric)
	return prefix + "/sums", prefix + "/values"
}

// sendScore returns a replica's tallies, to be combined with the others' in the fixed order.
func sendScore(c *replica.Context, score *forward.Score) error {
	pairs := []float64{score.Loss.Sum, score.Loss.Count}
	for i, tally := range score.Tallies {
		pairs = append(pairs, tally.Sum, tally.Count)
		sums, values := tallyNames(i)
		if err := cmp.Or(sendList(c.Sum, sums, tally.Sums), sendList(c.Concat, values, tally.Values)); err != nil {
			return err
		}
	}
	return sendSums(c, pairs...)
}

// receiveScore fills an empty score with the total of all replicas.
func receiveScore(total replica.Tensors, score *forward.Score) error {
	pairs := make([]float64, 2+2*len(score.Tallies))
	if err := receiveSums(total, pairs); err != nil {
		return err
	}
	score.Loss.Sum, score.Loss.Count = pairs[0], pairs[1]
	for i := range score.Tallies {
		tally := &score.Tallies[i]
		tally.Sum, tally.Count = pairs[2+2*i], pairs[3+2*i]
		sums, values := tallyNames(i)
		if err := cmp.Or(receiveList(total, sums, &tally.Sums), receiveList(total, values, &tally.Values)); err != nil {
			return err
		}
	}
	return nil
}

func sendList[T float32 | float64](send func(string, tensor.Tensor), name string, list []T) error {
	if len(list) == 0 {
		return nil
	}
	packed, err := tensor.FromSlice(list)
	if err == nil {
		send(name, packed)
	}
	return err
}

func receiveList[T float32 | float64](total replica.Tensors, name string, into *[]T) (err error) {
	if packed, ok := total[name]; ok {
		*into, err = tensor.Data[T](packed)
	}
	return err
}
