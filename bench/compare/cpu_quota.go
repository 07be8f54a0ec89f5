package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// periodMicroseconds is short, so that a process is slow, and not now fast and now frozen. With a shorter one it gets less than its quota.
const periodMicroseconds = 10_000

// A cpuQuota is the folder of a cgroup whose processes get a part of one core.
type cpuQuota string

func newCPUQuota(cores float64) (cpuQuota, error) {
	const version1, version2 = "/sys/fs/cgroup/cpu", "/sys/fs/cgroup"
	quota, period := strconv.Itoa(int(cores*periodMicroseconds)), strconv.Itoa(periodMicroseconds)
	root, settings := version2, map[string]string{"cpu.max": quota + " " + period}
	if _, err := os.Stat(filepath.Join(version1, "cpu.cfs_quota_us")); err == nil {
		root, settings = version1, map[string]string{"cpu.cfs_period_us": period, "cpu.cfs_quota_us": quota}
	}
	dir, err := os.MkdirTemp(root, "lockstep-bench-")
	if err != nil {
		return "", fmt.Errorf("a slower worker needs a cgroup: %w", err)
	}
	q := cpuQuota(dir)
	for file, value := range settings {
		if err := q.write(file, value); err != nil {
			return "", errors.Join(fmt.Errorf("a slower worker needs the cgroups' cpu controller: %w", err), q.remove())
		}
	}
	return q, nil
}

func (q cpuQuota) add(pid int) error { return q.write("cgroup.procs", strconv.Itoa(pid)) }

// remove needs the processes to have ended.
func (q cpuQuota) remove() error { return os.Remove(string(q)) }

func (q cpuQuota) write(file, value string) error {
	return os.WriteFile(filepath.Join(string(q), file), []byte(value), 0)
}
