//go:build !unix

package cache

func adviseRandom([]byte) {}
