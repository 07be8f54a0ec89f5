package tensorio_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleReadNPY() {
	matrix, err := tensor.FromSlice([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	check(err)
	var file bytes.Buffer
	check(tensorio.WriteNPY(&file, matrix))

	read, err := tensorio.ReadNPY(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(err)
	fmt.Println(read.DType(), read.Dims())
	// Output: float32 [2 3]
}

// An array is written a row at a time, and two of its columns are read back.
func ExampleNPYReader_Part() {
	var file bytes.Buffer
	w, err := tensorio.NewNPYWriter(&file, tensor.Int32, 3, 4)
	check(err)
	for i := range int32(3) {
		row, err := tensor.FromSlice([]int32{10 * i, 10*i + 1, 10*i + 2, 10*i + 3})
		check(err)
		check(w.Append(row))
	}
	check(w.Close())

	r, err := tensorio.OpenNPY(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(err)
	part, err := r.Part([]int{0, 1}, []int{3, 3}) // array[0:3, 1:3]
	check(err)
	values, err := tensor.ToSlice[int32](part)
	check(err)
	fmt.Println(part.Dims(), values)
	// Output: [3 2] [1 2 11 12 21 22]
}

func ExampleReadNPZ() {
	var file bytes.Buffer
	check(tensorio.WriteCompressedNPZ(&file, map[string]tensor.Tensor{"step": tensor.Scalar(int64(7))}))

	arrays, err := tensorio.ReadNPZ(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(err)
	fmt.Println(tensor.At[int64](arrays["step"]))
	// Output: 7 <nil>
}

func ExampleReadSafetensors() {
	weight, err := tensor.Zeros(tensor.BFloat16, 10, 64)
	check(err)
	var file bytes.Buffer
	check(tensorio.WriteSafetensors(&file, tensorio.Safetensors{
		Tensors: map[string]tensor.Tensor{"0.weight": weight}, Metadata: map[string]string{"format": "pt"},
	}))

	read, err := tensorio.ReadSafetensors(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(err)
	fmt.Println(read.Tensors["0.weight"].Dims(), read.Metadata)
	// Output: [10 64] map[format:pt]
}
