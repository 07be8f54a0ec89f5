package cli

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"
)

// byteSize is the value of a flag that takes a size, with or without a unit.
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return humanize.IBytes(uint64(max(*b, 0))) }

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64 {
		return errors.New("want a size, such as 500MB or 16GiB")
	}
	*b = byteSize(n)
	return nil
}
