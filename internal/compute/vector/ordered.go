package vector

// The sums of this file are in float64, strictly from a row's first entry to its last, as the
// released operations have them. Such a sum cannot use a vector, so four rows run side by side.

const sideBySide = 4

// fourRows returns the rows from first on, with the last one in place of any that are missing.
func fourRows(x []float32, first, width int) (a, b, c, d []float32) {
	last := len(x) - width
	return x[first*width:][:width], x[min((first+1)*width, last):][:width],
		x[min((first+2)*width, last):][:width], x[min((first+3)*width, last):][:width]
}

// OrderedSums sets sums to those of the rows of x.
func OrderedSums(sums []float64, x []float32, width int) {
	for row := 0; row < len(sums); row += sideBySide {
		a, b, c, d := fourRows(x, row, width)
		b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
		var p, q, r, s float64
		for i := range a {
			p, q, r, s = p+float64(a[i]), q+float64(b[i]), r+float64(c[i]), s+float64(d[i])
		}
		copy(sums[row:], []float64{p, q, r, s})
	}
}

// orderedDots sets sums to those of the rows of x·y.
func orderedDots(sums []float64, x, y []float32, width int) {
	product := func(v, w float32) float64 { return float64(float64(v) * float64(w)) }
	for row := 0; row < len(sums); row += sideBySide {
		a, b, c, d := fourRows(x, row, width)
		e, f, g, h := fourRows(y, row, width)
		b, c, d, e, f, g, h = b[:len(a)], c[:len(a)], d[:len(a)], e[:len(a)], f[:len(a)], g[:len(a)], h[:len(a)]
		var p, q, r, s float64
		for i := range a {
			p, q, r, s = p+product(a[i], e[i]), q+product(b[i], f[i]), r+product(c[i], g[i]), s+product(d[i], h[i])
		}
		copy(sums[row:], []float64{p, q, r, s})
	}
}

// orderedScatter sets sums to those of the rows of (x - mean)².
func orderedScatter(sums, means []float64, x []float32, width int) {
	square := func(v float32, mean float64) float64 { return float64((float64(v) - mean) * (float64(v) - mean)) }
	for row := 0; row < len(sums); row += sideBySide {
		a, b, c, d := fourRows(x, row, width)
		b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
		var mean [sideBySide]float64
		copy(mean[:], means[row:])
		var p, q, r, s float64
		for i := range a {
			p, q, r, s = p+square(a[i], mean[0]), q+square(b[i], mean[1]), r+square(c[i], mean[2]), s+square(d[i], mean[3])
		}
		copy(sums[row:], []float64{p, q, r, s})
	}
}

func divideAll[T float32 | float64](sums []T, count int) {
	for i := range sums {
		sums[i] /= T(count)
	}
}
