//go:build !amd64

package main

var hasAVX512 = false

// peakGFLOPS is measured on amd64 alone.
func peakGFLOPS(int, bool) float64 { return 0 }
