//go:build slow && unix

package manual

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// writeSamples makes the files that a page expects its reader to have.
func writeSamples(folder testbed.Folder, text string) {
	t := folder.T
	example := func(name string) string {
		content, err := os.ReadFile(testbed.Path("examples/" + name))
		require.NoError(t, err)
		return string(content)
	}
	for name, content := range map[string]string{
		"customers.csv": customers(400), "test.csv": customers(50), "new.csv": "age,plan\n41,basic\n23,plus\n",
		"flowers.csv": flowers(150), "other.csv": flowers(90),
		"sales/2023.csv": sales(2023), "sales/2024.csv": sales(2024),
		"book.txt": story(60), "sequel.txt": story(25),
		"a.npy": array(t, 16, 12, 8), "b.npy": array(t, 8, 4), "points.npy": array(t, 60, 2),
		"examples/fashion-mnist.toml": example("fashion-mnist.toml"),
		"tickets.csv":                 example("synthetic/tickets.csv"), "ratings.csv": example("synthetic/ratings.csv"),
	} {
		if strings.Contains(text, name) {
			folder.Write(name, content)
		}
	}
	for _, name := range []string{"photos", "test-photos", "new-photos"} {
		if strings.Contains(text, name) {
			for i := range 10 {
				folder.Write(fmt.Sprintf("%s/%s/%d.png", name, []string{"cat", "dog"}[i%2], i), picture(t, 8+i, 12))
			}
		}
	}
}

func picture(t *testing.T, height, width int) string {
	t.Helper()
	pixels := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range pixels.Pix {
		pixels.Pix[i] = byte(i*height) | byte(i%4/3*255)
	}
	var file strings.Builder
	require.NoError(t, png.Encode(&file, pixels))
	return file.String()
}

func customers(rows int) string {
	return table("age,plan,churned", rows, func(i int) string {
		age := 18 + i*7%53
		return fmt.Sprintf("%d,%s,%t", age, []string{"basic", "plus", "family"}[i%3], age < 35)
	})
}

func sales(year int) string {
	return table("day,shop,amount", 100, func(i int) string {
		return fmt.Sprintf("%d-%02d-%02d,shop %d,%d.5", year, 1+i%12, 1+i%28, i%9, 10*(i%9)+i%12)
	})
}

func flowers(rows int) string {
	return table("length,width,species", rows, func(i int) string {
		return fmt.Sprintf("%d.%d,1.%d,%s", 3+i%3, i%10, i%7, []string{"rose", "iris", "lily"}[i%3])
	})
}

func story(lines int) string {
	return table("Chapter 1", lines, func(i int) string {
		return fmt.Sprintf("Once upon a time, %d %s lived by the %s.", 2+i, []string{"foxes", "bears", "owls"}[i%3], []string{"river", "hill"}[i%2])
	})
}

func table(header string, rows int, row func(i int) string) string {
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i))
	}
	return strings.Join(lines, "\n") + "\n"
}

func array(t *testing.T, dims ...int) string {
	t.Helper()
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	values := make([]float32, size)
	for i := range values {
		values[i] = float32(i * i % 17)
	}
	array, err := tensor.FromSlice(values, dims...)
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, tensorio.WriteNPY(&file, array))
	return file.String()
}
