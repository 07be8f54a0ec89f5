// Package weightfile reads and writes the files of "lockstep export": weights with metadata, as safetensors or NPZ.
package weightfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// npzMetadata names the array of bytes that holds the metadata as JSON, for which NPZ has no place of its own.
const npzMetadata = "__metadata__"

// Contents are a model's weights, with what is needed to use them.
type Contents struct {
	Tensors  map[string]tensor.Tensor
	Metadata map[string]string
}

// ReadFile tells the format from the file's first bytes.
func ReadFile(path string) (Contents, error) {
	file, err := os.Open(path)
	if err != nil {
		return Contents{}, err
	}
	defer func() { _ = file.Close() }() // only read
	info, err := file.Stat()
	if err != nil {
		return Contents{}, err
	}
	return read(file, info.Size())
}

const npzMagic = "PK\x03\x04"

// IsNPZ reports whether the regular file at path begins as an NPZ file does.
func IsNPZ(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // only read
	magic, _ := io.ReadAll(io.LimitReader(file, int64(len(npzMagic))))
	return string(magic) == npzMagic
}

func read(file io.ReaderAt, size int64) (c Contents, err error) {
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return Contents{}, err
	}
	if string(magic[:]) != npzMagic {
		read, err := tensorio.ReadSafetensors(file, size)
		return Contents{Tensors: read.Tensors, Metadata: read.Metadata}, err
	}
	if c.Tensors, err = tensorio.ReadNPZ(file, size); err != nil {
		return Contents{}, err
	}
	if text, ok := c.Tensors[npzMetadata]; ok {
		delete(c.Tensors, npzMetadata)
		if err := json.Unmarshal(text.Bytes(), &c.Metadata); err != nil {
			return Contents{}, fmt.Errorf("%s: %w", npzMetadata, err)
		}
	}
	return c, nil
}

// WriteSafetensors writes a file that [ReadFile] reads.
func WriteSafetensors(w io.Writer, c Contents) error {
	return tensorio.WriteSafetensors(w, tensorio.Safetensors{Tensors: c.Tensors, Metadata: c.Metadata})
}

// WriteNPZ writes a file that [ReadFile] reads.
func WriteNPZ(w io.Writer, c Contents) error {
	if _, taken := c.Tensors[npzMetadata]; taken {
		return fmt.Errorf("a weight cannot be named %q", npzMetadata)
	}
	arrays := maps.Clone(c.Tensors)
	if len(c.Metadata) > 0 {
		text, err := json.Marshal(c.Metadata)
		if err != nil {
			return err
		}
		if arrays[npzMetadata], err = tensor.FromSlice(text); err != nil {
			return err
		}
	}
	return tensorio.WriteNPZ(w, arrays)
}
