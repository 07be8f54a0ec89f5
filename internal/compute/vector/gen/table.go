package main

import (
	"fmt"
	"slices"
	"strings"
)

// windowEdge is where, in a table's first bytes, negative numbers give way to zeros.
// Every opInside is a view of that window.
const windowEdge = 64

// A constantTable is the read-only data of one assembly file.
type constantTable struct {
	repeats  int // of each constant's eight bytes
	patterns []uint64
}

func (t *constantTable) offset(c *value) int {
	if !slices.Contains(t.patterns, c.bits()) {
		t.patterns = append(t.patterns, c.bits())
	}
	return 2*windowEdge + 8*t.repeats*slices.Index(t.patterns, c.bits())
}

func (t *constantTable) String() string {
	words := slices.Repeat([]uint64{constant(single, -1).bits()}, windowEdge/8)
	words = append(words, make([]uint64, windowEdge/8)...)
	for _, pattern := range t.patterns {
		words = append(words, slices.Repeat([]uint64{pattern}, t.repeats)...)
	}
	var text strings.Builder
	for i, word := range words {
		fmt.Fprintf(&text, "DATA constants<>+%d(SB)/8, $0x%016x\n", 8*i, word)
	}
	fmt.Fprintf(&text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 8*len(words))
	return text.String()
}
