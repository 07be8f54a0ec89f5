package data

import "io"

// minDiskBytes keeps an array in memory where a file would save little.
const minDiskBytes = 4 << 20

// An Unpacker keeps on disk the size bytes that unpack makes of an array's file. Package cache has one.
type Unpacker func(name string, packed *io.SectionReader, size int64, unpack func(io.Writer) error) (io.ReaderAt, error)

// onDisk returns nil if the array is to be held in memory. That is also the answer to
// any error, since a full or missing cache need not stop a run, and a fault of the array shows again.
func (u Unpacker) onDisk(file File, l layout) *imageFile {
	size := int64(l.rows * l.width)
	if u == nil || !l.isBytes || size < minDiskBytes {
		return nil
	}
	content, err := u(file.Name, file.Content, size, func(to io.Writer) error {
		a, err := openHeld(file)
		var chunk []byte
		for err == nil && a.chunk() > 0 {
			chunk = resize(chunk, a.chunk()*a.width)
			if err = a.readBytes(chunk); err == nil {
				_, err = to.Write(chunk)
			}
		}
		return err
	})
	if err != nil {
		return nil
	}
	return &imageFile{File{file.Name, io.NewSectionReader(content, 0, size)}, l.width}
}
