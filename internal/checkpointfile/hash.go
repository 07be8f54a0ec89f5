package checkpointfile

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/safetensors"
	"github.com/lockstep/lockstep/tensor"
)

// Hash returns a tensor's entry in a digest. It covers the bytes, the dtype and the shape.
func Hash(name string, t tensor.Tensor) protocol.Hash {
	return hashWithType(name, xxhash.Sum64(t.Bytes()), t.DType(), t.Dims())
}

func hashWithType(name string, ofBytes uint64, dtype tensor.DType, dims []int) protocol.Hash {
	const prime = 1099511628211 // FNV's
	sum := ofBytes*prime + uint64(dtype)
	for _, dim := range dims {
		sum = sum*prime + uint64(dim)
	}
	return protocol.Hash{Name: name, Sum: sum}
}

// WeightsSHA256 returns the SHA-256 of a checkpoint's weights, in the byte order of their names. It loads none of them.
func WeightsSHA256(file io.ReaderAt, size int64) (string, error) {
	h, err := safetensors.ReadHeader(io.NewSectionReader(file, 0, size))
	if err != nil {
		return "", err
	}
	weights := slices.DeleteFunc(h.Entries, func(e safetensors.Entry) bool { return !isWeight(h.Metadata, e.Name) })
	slices.SortFunc(weights, func(a, b safetensors.Entry) int { return strings.Compare(a.Name, b.Name) })
	hash, buffer := sha256.New(), make([]byte, copyBuffer)
	for _, entry := range weights {
		if _, err := io.CopyBuffer(hash, h.Data(entry), buffer); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
