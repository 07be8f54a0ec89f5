//go:build !linux

package main

// lifetimePeakMiB is known only on Linux, which its suites need anyway.
func (*process) lifetimePeakMiB() float64 { return 0 }
