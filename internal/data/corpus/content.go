package corpus

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
)

// sniffBytes is how much of a file's beginning tells what it holds.
const sniffBytes = 64 << 10

var jsonName = regexp.MustCompile(`(?i)\.(jsonl?|ndjson)(\.gz)?$`)

// otherFormats hold text that would be noise as they are.
var otherFormats = []struct {
	offset      int
	magic, name string
}{
	{0, "PK\x03\x04", "a ZIP archive"}, {257, "ustar\x00", "a tar archive"}, {257, "ustar  \x00", "a tar archive"}, {0, "7z\xbc\xaf", "a 7z archive"},
	{0, "%PDF-", "a PDF document"}, {0, "PAR1\x15", "a Parquet table"},
	{0, "\x28\xb5\x2f\xfd", "compressed with Zstandard"}, {0, "\xfd7zXZ\x00", "compressed with xz"}, {4, "1AY&SY", "compressed with bzip2"},
	{0, "\xff\xfe\x00\x00", "in UTF-32"}, {0, "\x00\x00\xfe\xff", "in UTF-32"},
}

func otherFormatOf(start []byte) string {
	for _, format := range otherFormats {
		if bytes.HasPrefix(start[min(format.offset, len(start)):], []byte(format.magic)) {
			return format.name
		}
	}
	return ""
}

// content is a file after decompression and decoding.
type content struct {
	*bufio.Reader
	// verbatim is whether the text is the file's own bytes.
	verbatim  bool
	jsonLines bool
	binary    bool
	// otherFormat names a format that we know and do not read.
	otherFormat string
}

// openContent tells gzip by content, as browsers unpack a download and leave its name.
func openContent(file io.Reader, name string) (c content, err error) {
	c.verbatim = true
	start, err := c.readFrom(file)
	if err == nil && bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		var unpacked io.Reader
		if unpacked, err = gzip.NewReader(c.Reader); err == nil {
			c.verbatim = false
			start, err = c.readFrom(unpacked)
		}
	}
	c.otherFormat = otherFormatOf(start)
	if err == nil && (bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))) {
		c.verbatim = false
		start, err = c.readFrom(unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(c.Reader))
	}
	if err != nil {
		return content{}, explain(err)
	}
	c.binary = c.otherFormat != "" || bytes.IndexByte(start, 0) >= 0
	c.jsonLines = jsonName.MatchString(name) || startsWithRecord(start)
	c.verbatim = c.verbatim && !c.jsonLines
	return c, nil
}

// readFrom makes r the content, and returns its beginning.
func (c *content) readFrom(r io.Reader) ([]byte, error) {
	c.Reader = bufio.NewReaderSize(r, sniffBytes)
	start, err := c.Peek(sniffBytes)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start, err
}

func (c content) check() error {
	if c.otherFormat != "" {
		return fmt.Errorf("is %s: give its text in UTF-8, as a plain or a gzipped file", c.otherFormat)
	}
	return nil
}

func startsWithRecord(start []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(bytes.TrimPrefix(start, byteOrderMark)), []byte("\n"))
	var r record
	return json.Unmarshal(line, &r) == nil && r.Text != nil
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the gzip file is cut short")
	}
	return err
}
