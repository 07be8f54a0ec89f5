package imagefolder

import (
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"regexp"
)

// A format is a kind of picture file. One that we know and do not read has only a name.
type format struct {
	name string
	// magic matches a file's first bytes, each of which is one character.
	magic    *regexp.Regexp
	config   func(io.Reader) (image.Config, error)
	decode   func(io.Reader) (image.Image, error)
	findEXIF func(io.ReaderAt) []byte
	// limit says why decode has failed, if the file need not be at fault.
	limit func(io.ReaderAt) error
}

var formats = []format{
	{"PNG", regexp.MustCompile(`^\x89PNG`), png.DecodeConfig, png.Decode, exifOfPNG, func(io.ReaderAt) error { return nil }},
	{"JPEG", regexp.MustCompile(`^\xff\xd8\xff`), jpeg.DecodeConfig, jpeg.Decode, exifOfJPEG, limitOfJPEG},
	{name: "HEIC", magic: regexp.MustCompile(`(?s)^\x00...ftyp(hei|hev|mif|msf)`)},
	{name: "AVIF", magic: regexp.MustCompile(`(?s)^\x00...ftypavi`)},
	{name: "WebP", magic: regexp.MustCompile(`(?s)^RIFF....WEBP`)},
	{name: "GIF", magic: regexp.MustCompile(`^GIF8[79]a`)},
	{name: "BMP", magic: regexp.MustCompile(`(?s)^BM....\x00{4}`)},
	{name: "TIFF", magic: regexp.MustCompile(`^(II\*\x00|MM\x00\*)`)},
}

var imageName = regexp.MustCompile(`(?i)\.(png|jpe?g)$`)

var errNoImage = errors.New("holds neither PNG nor JPEG")

// sniff tells a picture by its content, as endings often lie. It returns nil for any other file.
func sniff(path string) (*format, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	return formatOf(file)
}

func formatOf(file io.ReaderAt) (*format, error) {
	var start [12]byte
	n, err := file.ReadAt(start[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	characters := make([]rune, n)
	for i := range characters {
		characters[i] = rune(start[i])
	}
	for i := range formats {
		if formats[i].magic.MatchString(string(characters)) {
			return &formats[i], nil
		}
	}
	return nil, nil
}

// IsPicture reports whether a path is a file that holds a picture in any format, or is named as a PNG or JPEG is.
func IsPicture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // A look into a pipe would use it up.
		return false
	}
	found, _ := sniff(path) // Reading meets any error again.
	return found != nil || imageName.MatchString(path)
}
