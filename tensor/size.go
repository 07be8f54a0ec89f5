package tensor

// SizeOf returns the bytes of a contiguous tensor, or the error that [Zeros]
// would give, without allocating it.
func SizeOf(d DType, dims ...int) (int, error) {
	t, err := rowMajor("SizeOf", d, dims)
	if err == nil {
		err = t.checkAllocation("SizeOf")
	}
	if err != nil {
		return 0, err
	}
	return t.byteLen(), nil
}
