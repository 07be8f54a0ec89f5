package main

// Winograd's F(2, 3) gives two outputs of a filter of three from four products: y = Aᵀ·((G·g) ⊙ (Bᵀ·d)).
// These loops are its transforms along one axis, and their transposes. Package conv runs each down and then across.
func defineWinograd() {
	define("WinogradInput sets m to Bᵀ·d.", func(l *loop) {
		m, d := l.several(4, "m"), l.several(4, "d")
		l.storeAll(m, sub(d[0], d[2]), add(d[1], d[2]), sub(d[2], d[1]), sub(d[1], d[3]))
	})
	define("WinogradInputGrad adds the first half of B·m to d, and sets the rest of d to the second half.\nOne row's d2 and d3 may be the next row's d0 and d1.", func(l *loop) {
		d, m := l.several(4, "d"), l.several(4, "m")
		l.storeAll(d, add(d[0], m[0]), add(d[1], add(sub(m[1], m[2]), m[3])), sub(add(m[1], m[2]), m[0]), neg(m[3]))
	})

	outputs := func(m []*value) (first, second *value) { return add(add(m[0], m[1]), m[2]), sub(sub(m[1], m[2]), m[3]) }
	define("WinogradOutput sets y to Aᵀ·m.", func(l *loop) {
		y := l.several(2, "y")
		first, second := outputs(l.several(4, "m"))
		l.storeAll(y, first, second)
	})
	define("WinogradFinish sets y to Aᵀ·m + bias, but no less than floor.", func(l *loop) {
		y := l.several(2, "y")
		first, second := outputs(l.several(4, "m"))
		bias, floor := l.perColumn("bias"), l.scalar("floor")
		l.storeAll(y, maximum(floor, add(first, bias)), maximum(floor, add(second, bias)))
	})
	define("WinogradOutputGrad sets m to A·y.", func(l *loop) {
		m, y := l.several(4, "m"), l.several(2, "y")
		l.storeAll(m, y[0], add(y[0], y[1]), sub(y[0], y[1]), neg(y[1]))
	})
}
