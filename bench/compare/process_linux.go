package main

import "syscall"

// lifetimePeakMiB is the peak resident memory of a process that has ended.
func (p *process) lifetimePeakMiB() float64 {
	return float64(p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
