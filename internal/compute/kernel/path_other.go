//go:build !amd64 && !arm64

package kernel

func vectorPaths() []*Path { return nil }

func vectorInt32(*Path) *Gemm[int32, int32] { return nil }
