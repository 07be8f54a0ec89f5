package main

// The loops of images compute in float32. Channels come last, so no sum crosses a vector.

// A pool meets the places of its window from the last to the first. Of equal entries it so keeps the first, as PyTorch does.
func definePools() {
	meet := func(largest, choice, x, place *value) (newLargest, newChoice *value) {
		return ifEqual(largest, largest, maximum(largest, x), largest), ifLess(x, largest, choice, place)
	}
	define("PoolMax sets largest to x, and choices to place, unless x is less. A NaN stays.", func(l *loop) {
		largest, choices := l.entries("largest"), l.entries("choices")
		newLargest, newChoice := meet(largest, choices, l.strided("x", "stride"), l.scalar("place"))
		l.storeAll([]*value{largest, choices}, newLargest, newChoice)
	})
	define("PoolMaxGrad adds grad to dst where choices has place.", func(l *loop) {
		dst, grad, choices := l.strided("dst", "stride"), l.entries("grad"), l.entries("choices")
		l.store(dst, add(dst, ifEqual(choices, l.scalar("place"), grad, zero)))
	})
	define("PoolMaxOfFour is [PoolMax] for the places 3 to 0 at once.", func(l *loop) {
		results, x := []*value{l.entries("largest"), l.entries("choices")}, l.several(4, "x")
		largest, choice := x[3], num(3)
		for place := 2; place >= 0; place-- {
			largest, choice = meet(largest, choice, x[place], num(float64(place)))
		}
		l.storeAll(results, largest, choice)
	})
	define("PoolMaxOfFourGrad is [PoolMaxGrad] for those places, from zeros.", func(l *loop) {
		dst, grad, choices := l.several(4, "dst"), add(l.entries("grad"), zero), l.entries("choices")
		for place := range dst {
			l.store(dst[place], ifEqual(choices, num(float64(place)), grad, zero))
		}
	})
	define("AddRows adds src to dst.", func(l *loop) {
		dst := l.strided("dst", "dstStride")
		l.store(dst, add(dst, l.strided("src", "srcStride")))
	})
}

// Sums down columns go from the first row to the last.
func defineBatchNorm() {
	define("ColumnSums adds x to sums.", func(l *loop) {
		sums := l.perColumn("sums")
		l.store(sums, add(sums, l.entries("x")))
	})
	centred := func(l *loop) *value { return sub(l.entries("x"), l.perColumn("means")) }
	define("ColumnSquares adds (x - mean)² to sums.", func(l *loop) {
		sums := l.perColumn("sums")
		x := centred(l)
		l.store(sums, fma(x, x, sums))
	})
	normalised := func(l *loop) *value { return fma(centred(l), l.perColumn("scales"), l.perColumn("shifts")) }
	define("BatchNorm sets y to (x - mean)·scale + shift, but no less than floor.", func(l *loop) {
		y, x := l.entries("y"), normalised(l)
		l.store(y, maximum(l.scalar("floor"), x))
	})
	define("BatchNormAdd sets y to the ReLU of ((x - mean)·scale + shift) + residual.", func(l *loop) {
		y, x := l.entries("y"), normalised(l)
		l.store(y, maximum(zero, add(x, l.entries("residual"))))
	})
	define("BatchNormSums adds grad to sums, and grad·(x - mean) to dots.", func(l *loop) {
		sums, dots, grad := l.perColumn("sums"), l.perColumn("dots"), l.entries("grad")
		l.storeAll([]*value{sums, dots}, add(sums, grad), fma(grad, centred(l), dots))
	})
	define("BatchNormGrad sets dst to ((grad - offset) - (x - mean)·slope)·scale.", func(l *loop) {
		dst, grad, x := l.entries("dst"), l.entries("grad"), centred(l)
		l.store(dst, mul(fnma(x, l.perColumn("slopes"), sub(grad, l.perColumn("offsets"))), l.perColumn("scales")))
	})
}
