package safetensors

import "github.com/lockstep/lockstep/tensor"

// dtypeNames holds the format's names. It has none for complex128, so only Lockstep reads C128.
var dtypeNames = map[tensor.DType]string{
	tensor.Float16: "F16", tensor.BFloat16: "BF16", tensor.Float32: "F32", tensor.Float64: "F64",
	tensor.Int8: "I8", tensor.Int16: "I16", tensor.Int32: "I32", tensor.Int64: "I64",
	tensor.Uint8: "U8", tensor.Uint16: "U16", tensor.Uint32: "U32", tensor.Uint64: "U64",
	tensor.Bool: "BOOL", tensor.Complex64: "C64", tensor.Complex128: "C128",
}

// DTypeName returns the format's name for a dtype.
func DTypeName(dtype tensor.DType) string { return dtypeNames[dtype] }

// ParseDType finds a dtype by the format's name for it.
func ParseDType(name string) (tensor.DType, bool) {
	for dtype, candidate := range dtypeNames {
		if candidate == name {
			return dtype, true
		}
	}
	return 0, false
}
