// Package tensorio reads and writes tensors as NPY, NPZ and safetensors files.
//
// [ReadNPY], [ReadNPZ] and [ReadSafetensors] read a whole file. For an array too
// large to hold, [OpenNPY] reads parts and [NewNPYWriter] writes piece by piece.
//
// Readers trust nothing: a header is checked against the data that follows it
// before any tensor is allocated. Writers give the same bytes for the same tensors.
//
// NumPy has no bfloat16. In NPY and NPZ it is a void of two bytes, as the
// ml_dtypes package saves it. Strings, objects, dates and records are refused.
package tensorio
