// Command service uses all of package serve, so that the linker keeps it.
package main

import (
	"fmt"
	"image"
	"os"

	"github.com/lockstep/lockstep/serve"
)

func main() {
	m, err := serve.Load(os.Args[1])
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(m.Inputs(), m.Classes(), m.Columns())
	fmt.Println(m.Predict(map[string]string{"x": "1"}))
	fmt.Println(m.PredictImage(image.NewGray(image.Rect(0, 0, 1, 1))))
	fmt.Println(m.PredictFloat32([]float32{1}))
	fmt.Println(m.PredictFloat64([]float64{1}))
}
