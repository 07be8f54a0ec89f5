// Command kmeans clusters the rows of a NumPy matrix. It is a plain program, with no gradients:
//
//	kmeans train --set kmeans.points=points.npy --set kmeans.k=3 --workers 2 --run runs/clusters
//	kmeans export runs/clusters -o centres.npz
package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// keys are the table [kmeans] of the job file.
type keys struct {
	Points lockstep.File `toml:"points"`
	K      int           `toml:"k"`
}

var program = lockstep.NewProgram("kmeans", keys{K: 8}, build)

func main() { lockstep.Main(program) }

type kmeans struct{ points, centres [][]float64 }

func build(_ replica.Spec, keys keys) (replica.Program, error) {
	points, err := readPoints(keys.Points)
	if err != nil {
		return replica.Program{}, fmt.Errorf("%s: %w", keys.Points.Name, err)
	}
	if keys.K < 1 || keys.K > len(points) {
		return replica.Program{}, fmt.Errorf("kmeans.k must be from 1 to the %d points, not %d", len(points), keys.K)
	}
	width := len(points[0])
	centres := make([]float64, keys.K*width)
	m := kmeans{points, slices.Collect(slices.Chunk(centres, width))}
	m.start()
	state, err := tensor.FromSlice(centres, keys.K, width) // shares the memory of m.centres
	return replica.Program{State: replica.Tensors{"centres": state}, Compute: m.compute, Apply: m.apply}, err
}

func readPoints(file lockstep.File) ([][]float64, error) {
	matrix, err := tensorio.ReadNPY(file, file.Size())
	if err != nil {
		return nil, err
	}
	if len(matrix.Dims()) != 2 || matrix.Len() == 0 || !tensor.AllFinite(matrix) {
		return nil, fmt.Errorf("want a finite matrix with a point in each row; its shape is %v", matrix.Dims())
	}
	if matrix, err = tensor.Cast(matrix, tensor.Float64); err != nil {
		return nil, err
	}
	values, err := tensor.ToSlice[float64](matrix)
	return slices.Collect(slices.Chunk(values, matrix.Dim(1))), err
}

// start puts each centre on the point that is farthest from the centres before it.
func (m kmeans) start() {
	gaps := slices.Repeat([]float64{math.Inf(1)}, len(m.points))
	for _, centre := range m.centres {
		copy(centre, m.points[slices.Index(gaps, slices.Max(gaps))])
		for i, point := range m.points {
			gaps[i] = min(gaps[i], squaredDistance(point, centre))
		}
	}
}

func squaredDistance(a, b []float64) (sum float64) {
	for i := range a {
		sum += float64((a[i] - b[i]) * (a[i] - b[i])) // The conversion keeps Arm from fusing, which changes bits.
	}
	return sum
}

// compute returns for each centre the sum of this replica's points that are nearest to it, and then their count.
func (m kmeans) compute(c *replica.Context) error {
	stride := len(m.centres[0]) + 1
	sums, distances, inertia := make([]float64, len(m.centres)*stride), make([]float64, len(m.centres)), 0.0
	for i := c.ID; i < len(m.points); i += c.Replicas {
		for k, centre := range m.centres {
			distances[k] = squaredDistance(m.points[i], centre)
		}
		nearest := slices.Index(distances, slices.Min(distances))
		sum := sums[nearest*stride:][:stride]
		for j, x := range m.points[i] {
			sum[j] += x
		}
		sum[stride-1]++
		inertia += distances[nearest]
	}
	partial, err := tensor.FromSlice(sums)
	c.Sum("sums", partial)
	c.Sum("inertia", tensor.Scalar(inertia))
	return err
}

// apply moves each centre to the mean of its points, and ends the run once none moves.
func (m kmeans) apply(c *replica.Context, total replica.Tensors) error {
	sums, errSums := tensor.Data[float64](total["sums"])
	inertia, errInertia := tensor.At[float64](total["inertia"])
	if err := errors.Join(errSums, errInertia); err != nil {
		return err
	}
	moved, stride := false, len(m.centres[0])+1
	for k, centre := range m.centres {
		sum := sums[k*stride:][:stride]
		for j, old := range centre {
			if count := sum[stride-1]; count > 0 {
				centre[j] = sum[j] / count
			}
			moved = moved || centre[j] != old
		}
	}
	c.Summary.Scalar("inertia", inertia)
	c.CountSamples(len(m.points))
	if !moved {
		c.Stop()
	}
	return nil
}
