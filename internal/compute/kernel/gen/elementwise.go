package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

const notLessOrEqual = U8(0x16) // a predicate of VCMPPS that is true of NaN

// elementwise emits the float32 loops. Each follows its Go twin, operation for operation.
func elementwise() {
	function("addAVX2", "func(dst, a, b *float32, n int)")
	eachVector(func(at map[string]Mem) {
		VMOVUPS(apply(VADDPS, load(at["a"]), at["b"]), at["dst"])
	}, "dst", "a", "b")
	leave()

	function("allFiniteAVX2", "func(x *float32, n int) bool")
	exponent, highest := exponentBits(), zeros()
	eachVector(func(at map[string]Mem) {
		VPMAXSD(apply(VANDPS, exponent, at["x"]), highest, highest)
	}, "x")
	VPCMPEQD(exponent, highest, highest)
	VPTEST(highest, highest)
	SETEQ(address(ReturnIndex(0)))
	leave()

	function("reluAVX2", "func(dst, x *float32, n int)")
	zero := zeros()
	eachVector(func(at map[string]Mem) { VMOVUPS(apply(VMAXPS, zero, at["x"]), at["dst"]) }, "dst", "x")
	leave()

	function("reluGradAVX2", "func(dst, grad, y *float32, n int)")
	zero = zeros()
	eachVector(func(at map[string]Mem) {
		active := YMM()
		VCMPPS(notLessOrEqual, zero, load(at["y"]), active)
		VMOVUPS(apply(VANDPS, active, at["grad"]), at["dst"])
	}, "dst", "grad", "y")
	leave()

	scaleBytes()
	adamW()
	sgd("sgdAVX2", "func(u SGD, w, grad *float32, n int)", "w", "grad")
	sgd("sgdMomentumAVX2", "func(u SGD, w, velocity, grad *float32, n int)", "w", "velocity", "grad")
}

func scaleBytes() {
	function("scaleBytesAVX2", "func(dst *float32, src *byte, n int, divisor float32)")
	dst, src, n, divisor, x := argument("dst"), argument("src"), argument("n"), YMM(), YMM()
	VBROADCASTSS(address(Param("divisor")), divisor)
	Label("vector")
	VPMOVZXBD(Mem{Base: src}, x)
	VCVTDQ2PS(x, x)
	VDIVPS(divisor, x, x)
	VMOVUPS(x, Mem{Base: dst})
	ADDQ(U8(8), src)
	ADDQ(U8(avx2.bytes()), dst)
	SUBQ(U8(8), n)
	JG(LabelRef("vector"))
	leave()
}

func adamW() {
	function("adamWAVX2", "func(u AdamW, w, m, v, grad *float32, n int)")
	u := constants("GradScale", "Decay", "Beta1", "OneMinusBeta1", "Beta2", "OneMinusBeta2", "StepSize", "InvSqrtBias2", "Eps")
	flush := flusher()
	eachVector(func(at map[string]Mem) {
		g := mul(u["GradScale"], at["grad"])
		m := flush(apply(VADDPS, mul(u["Beta1"], at["m"]), mul(u["OneMinusBeta1"], g)))
		VMOVUPS(m, at["m"])
		v := flush(apply(VADDPS, mul(u["Beta2"], at["v"]), mul(mul(u["OneMinusBeta2"], g), g)))
		VMOVUPS(v, at["v"])
		VSQRTPS(v, v)
		denominator := apply(VADDPS, mul(v, u["InvSqrtBias2"]), u["Eps"])
		step := apply(VDIVPS, mul(u["StepSize"], m), denominator)
		VMOVUPS(apply(VSUBPS, mul(u["Decay"], at["w"]), step), at["w"])
	}, "w", "m", "v", "grad")
	leave()
}

func sgd(name, signature string, arrays ...string) {
	function(name, signature)
	u, flush := constants("GradScale", "WeightDecay", "Momentum", "LR"), flusher()
	eachVector(func(at map[string]Mem) {
		w := load(at["w"])
		g := apply(VADDPS, mul(u["GradScale"], at["grad"]), mul(u["WeightDecay"], w))
		if velocity, ok := at["velocity"]; ok {
			g = flush(apply(VADDPS, mul(u["Momentum"], velocity), g))
			VMOVUPS(g, velocity)
		}
		VMOVUPS(apply(VSUBPS, w, mul(u["LR"], g)), at["w"])
	}, arrays...)
	leave()
}

// eachVector emits a loop over the n elements of the named arguments.
func eachVector(body func(at map[string]Mem), arrays ...string) {
	n, i := argument("n"), GP64()
	at := map[string]Mem{}
	for _, name := range arrays {
		at[name] = Mem{Base: argument(name), Index: i, Scale: uint8(single.size)}
	}
	XORQ(i, i)
	loop("vector")
	body(at)
	ADDQ(U8(avx2.bytes()/single.size), i)
	CMPQ(i, n)
	JL(LabelRef("vector"))
}

// apply returns a new register that holds a op b.
func apply(op func(...Op), a, b Op) reg.Register {
	result := YMM()
	op(b, a, result)
	return result
}

func mul(a, b Op) reg.Register { return apply(VMULPS, a, b) }

func load(from Mem) reg.Register {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

func zeros() reg.Register {
	v := YMM()
	avx2.zero(v)
	return v
}

func constants(fields ...string) map[string]reg.Register {
	values := map[string]reg.Register{}
	for _, name := range fields {
		values[name] = YMM()
		VBROADCASTSS(address(Param("u").Field(name)), values[name])
	}
	return values
}

func exponentBits() reg.Register {
	bits, v := GP32(), YMM()
	MOVL(U32(0x7f800000), bits)
	VMOVD(bits, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

// flusher returns an emitter that zeroes the lanes with no exponent bit set.
func flusher() func(reg.Register) reg.Register {
	exponent := exponentBits()
	return func(x reg.Register) reg.Register {
		// VPSIGND keeps x where the other operand is positive, and clears it where that is zero.
		VPSIGND(apply(VANDPS, x, exponent), x, x)
		return x
	}
}
