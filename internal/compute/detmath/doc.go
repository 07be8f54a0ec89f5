// Package detmath has elementary functions and random numbers that give the
// same bits on every CPU, which those of package math do not.
//
// It uses only operations that IEEE 754 defines exactly: + - × ÷, square root
// and fused multiply-add. Every product is converted explicitly or is part of
// a math.FMA, so the compiler has nothing left to fuse.
//
// The tests hold each function to these errors, in units in the last place,
// against values worked out with math/big. Correct rounding would be 0.5.
//
//	Exp, Pow   0.55, or 1 where the result is subnormal
//	Log        0.51
//	Tanh       0.60
//	Cos        0.60, for arguments of any size
//	Exp32      0.501
//
// Sin is Cos a quarter turn earlier. Special cases are those of package math.
package detmath
