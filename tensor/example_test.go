package tensor_test

import (
	"fmt"

	"github.com/lockstep/lockstep/tensor"
)

// A softmax over each row. Errors are left out here: a failed step gives the
// zero Tensor, which every later step refuses.
func Example() {
	x, _ := tensor.FromSlice([]float32{1, 2, 3, 0, 0, 0}, 2, 3)
	powers, _ := tensor.Exp(x)
	sums, _ := tensor.Sum(powers, -1)
	sums, _ = sums.ExpandDims(-1)
	softmax, err := tensor.Divide(powers, sums)
	fmt.Printf("%.3f %v\n", softmax, err)
	// Output:
	// [[0.090 0.245 0.665]
	//  [0.333 0.333 0.333]] <nil>
}

func ExampleBroadcastShape() {
	batch, _ := tensor.NewShape(tensor.Unknown, 1, tensor.Unknown)
	matrix, _ := tensor.NewShape(5, 3)
	fmt.Println(tensor.BroadcastShape(batch, matrix))
	// Output: [? 5 3] <nil>
}

func ExampleConcat() {
	a, _ := tensor.FromSlice([]int32{1, 2, 3, 4}, 2, 2)
	b, _ := tensor.FromSlice([]int32{50, 60}, 2, 1)
	joined, _ := tensor.Concat(1, a, b)
	fmt.Println(joined)
	// Output:
	// [[ 1  2 50]
	//  [ 3  4 60]]
}

func ExampleAssertNoEntriesWithModulusZero() {
	diagonal, _ := tensor.FromSlice([]float64{2, 0, 1})
	fmt.Println(tensor.AssertNoEntriesWithModulusZero(diagonal, "singular"))
	// Output: singular: tensor: AssertNoEntriesWithModulusZero: the entry at index [1] of float64[3] has no modulus above zero: 0
}

func ExampleTensor_Format() {
	x, _ := tensor.Range(0, 2000, 1)
	x, _ = x.Reshape(2, -1)
	fmt.Printf("%+v\n", x)
	// Output:
	// int64[2 1000]
	// [[   0    1    2 ...  997  998  999]
	//  [1000 1001 1002 ... 1997 1998 1999]]
}
