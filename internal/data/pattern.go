package data

import (
	"regexp"
	"sync"
)

// A pattern is a regular expression that is compiled on first use. Unlike the
// result of a call, it links no code into a program that never uses it.
type pattern struct {
	source     string
	once       sync.Once
	expression *regexp.Regexp
}

func (p *pattern) compiled() *regexp.Regexp {
	p.once.Do(func() { p.expression = regexp.MustCompile(p.source) })
	return p.expression
}
