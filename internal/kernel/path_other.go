//go:build !amd64

package kernel

func vectorPaths() []*Path { return nil }
