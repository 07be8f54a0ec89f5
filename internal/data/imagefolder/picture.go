package imagefolder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lockstep/lockstep/internal/data/pixels"
)

// decodingPixels is how many pixels a process decodes at a time, which is five photos of a phone. A larger picture goes alone.
const decodingPixels = 1 << 26

var decoding = semaphore.NewWeighted(decodingPixels)

// A picture is an open file whose header has been checked.
type picture struct {
	file          *os.File
	format        *format
	orientation   orientation
	height, width int // upright
}

// withPicture calls use, unless the file's header shows a fault.
func withPicture(path string, use func(picture) error) (err error) {
	var p picture
	if p.file, err = os.Open(path); err != nil {
		return err
	}
	defer func() { _ = p.file.Close() }() // only read
	if p.format, err = formatOf(p.file); err != nil {
		return err
	}
	switch {
	case p.format == nil:
		return errNoImage
	case p.format.decode == nil:
		return fmt.Errorf("holds %s: convert it to PNG or JPEG", p.format.name)
	}
	config, err := p.format.config(bufio.NewReader(io.NewSectionReader(p.file, 0, math.MaxInt64)))
	if err != nil {
		return explain(err)
	}
	if err := pixels.CheckSize(config.Height, config.Width); err != nil {
		return err
	}
	p.orientation = orientationOf(p.format.findEXIF(p.file))
	p.height, p.width = p.orientation.turned(config.Height, config.Width)
	return use(p)
}

// resize returns the picture upright and in colour. It copies all the file's bytes to seen.
func (p picture) resize(height, width int, seen io.Writer) ([]byte, error) {
	weight := min(int64(p.height*p.width), decodingPixels)
	if err := decoding.Acquire(context.Background(), weight); err != nil {
		return nil, err
	}
	defer decoding.Release(weight)
	content := bufio.NewReader(io.TeeReader(p.file, seen))
	decoded, err := p.format.decode(content)
	if err != nil {
		return nil, cmp.Or(p.format.limit(p.file), explain(err))
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return nil, err
	}
	// Turning the small result is cheaper than turning the picture.
	storedHeight, storedWidth := p.orientation.turned(height, width)
	return p.orientation.upright(pixels.Resize(decoded, storedHeight, storedWidth), height, width), nil
}

func explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is cut short")
	}
	return fmt.Errorf("cannot be decoded: %w", err)
}

// inParallel calls work for 0 to n-1 on all cores, until a call fails.
func inParallel(n int, work func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}
