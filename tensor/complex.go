package tensor

import "math"

// Real returns a view of the real parts of t, which is t unless it is complex.
func Real(t Tensor) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Real")
	}
	if t.dtype.IsComplex() {
		return t.complexPart(0), nil
	}
	return t, nil
}

// Imag returns a view of the imaginary parts of t, or zeros unless it is complex.
func Imag(t Tensor) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone("Imag")
	}
	if t.dtype.IsComplex() {
		return t.complexPart(1), nil
	}
	return allocate("Imag", t.dtype, t.dims[:t.rank])
}

// Conj returns a new tensor with the complex conjugates of t's entries. A
// tensor that is not complex is returned as it is.
func Conj(t Tensor) (Tensor, error) { return t.conjugated("Conj") }

func (t *Tensor) conjugated(op string) (Tensor, error) {
	if !t.Valid() {
		return Tensor{}, errNone(op)
	}
	if !t.dtype.IsComplex() {
		return *t, nil
	}
	clone, err := t.cloneFor(op)
	if err != nil {
		return Tensor{}, err
	}
	size := t.dtype.Size()
	for end := size; end <= len(clone.data); end += size {
		clone.data[end-1] ^= 0x80 // an element's last bit is the sign of its imaginary part
	}
	return clone, nil
}

// complexPart views the real (0) or imaginary (1) parts of a complex tensor.
func (t *Tensor) complexPart(which int) Tensor {
	part := *t
	part.dtype = Float32
	if t.dtype == Complex128 {
		part.dtype = Float64
	}
	for axis := range t.rank {
		part.strides[axis] *= 2
	}
	part.trimData(which)
	return part
}

func complexLoop[T complex64 | complex128](f func(a, b complex128) complex128) func(dst, a, b []T) {
	return func(dst, a, b []T) {
		for i := range dst {
			dst[i] = T(f(complex128(a[i]), complex128(b[i])))
		}
	}
}

// complexProduct rounds each real product, which Go's a*b does on some CPUs only.
func complexProduct(a, b complex128) complex128 {
	return complex(
		float64(real(a)*real(b))-float64(imag(a)*imag(b)),
		float64(real(a)*imag(b))+float64(imag(a)*real(b)))
}

// complexQuotient is Smith's method, which never squares the divisor's parts.
func complexQuotient(a, b complex128) complex128 {
	if b == 0 {
		return complex(real(a)/math.Abs(real(b)), imag(a)/math.Abs(real(b)))
	}
	if math.Abs(real(b)) < math.Abs(imag(b)) { // multiply both by -i
		a, b = complex(imag(a), -real(a)), complex(imag(b), -real(b))
	}
	if max(math.Abs(real(a)), math.Abs(imag(a)), math.Abs(real(b))) >= 0x1p1023 && math.Abs(real(b)) > 0x1p-1000 {
		// The sums below could overflow.
		a = complex(float64(real(a)*0.5), float64(imag(a)*0.5))
		b = complex(float64(real(b)*0.5), float64(imag(b)*0.5))
	}
	ratio := imag(b) / real(b)
	scale := real(b) + float64(imag(b)*ratio)
	return complex((real(a)+float64(imag(a)*ratio))/scale, (imag(a)-float64(real(a)*ratio))/scale)
}

// modulus stands in for math.Hypot, which is assembly on some CPUs.
func modulus(re, im float64) float64 {
	if math.IsInf(re, 0) || math.IsInf(im, 0) {
		return math.Inf(1)
	}
	// A power of two keeps the squares in range, and loses nothing.
	_, exponent := math.Frexp(max(math.Abs(re), math.Abs(im)))
	re, im = math.Ldexp(re, -exponent), math.Ldexp(im, -exponent)
	return math.Ldexp(math.Sqrt(math.FMA(re, re, float64(im*im))), exponent)
}
