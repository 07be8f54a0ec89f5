package cache

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// Unpacked returns the size bytes that unpack makes of an array's file. All processes of a machine so share one copy, which only the first unpacks.
// The file stays open until the result is garbage.
func Unpacked(name string, packed *io.SectionReader, size int64, unpack func(io.Writer) error) (io.ReaderAt, error) {
	folder, err := For("arrays")
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(packed, 0, packed.Size())); err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%.16x", hash.Sum(nil)) // An input cannot change between two reads.
	if file := folder.Find(key); file != nil {
		return file, nil
	}
	p := &Progress{Work: "Unpacking " + name, Total: size}
	file, err := folder.Write(p, func(file *os.File) (string, error) { return key, unpack(io.MultiWriter(file, p)) })
	if err != nil {
		return nil, err
	}
	return file, nil
}
