package main

func defineBFloat16() {
	define("ToBFloat16 sets dst to x, rounded to nearest with ties to even. Every NaN gives the same bits.", func(l *loop) {
		l.store(l.shorts("dst"), toBFloat16(l.entries("x")))
	})
	define("FromBFloat16 sets dst to x, which is exact.", func(l *loop) {
		l.store(l.entries("dst"), fromBFloat16(l.shorts("x")))
	})
	define("AddBFloat16 sets dst to the float32 sum of a and b, rounded as by [ToBFloat16].", func(l *loop) {
		dst, a, b := l.shorts("dst"), l.shorts("a"), l.shorts("b")
		l.store(dst, toBFloat16(add(fromBFloat16(a), fromBFloat16(b))))
	})
	define("AddAsBFloat16 is [ToBFloat16] of x and then [AddBFloat16] of that to sum, in one pass.", func(l *loop) {
		sum, x := l.shorts("sum"), l.entries("x")
		l.store(sum, toBFloat16(add(fromBFloat16(sum), shiftLeft(roundedUpperHalf(x), 16))))
	})
}

func fromBFloat16(x *value) *value { return shiftLeft(extend(x), 16) }
func toBFloat16(x *value) *value   { return truncate(roundedUpperHalf(x)) }

// roundedUpperHalf has the nearest bfloat16 in its lower bits. It rounds by an integer's
// carry, which also serves subnormals and overflows to infinity, but could do that to a NaN too.
func roundedUpperHalf(x *value) *value {
	odd := and(shiftRight(x, 16), pattern(1))
	rounded := shiftRight(addBits(x, addBits(odd, pattern(0x7fff))), 16)
	return ifEqual(x, x, rounded, pattern(0x7fc0))
}
