package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/tensorio"
)

const newCheckpointFile = "checkpoint.new" // gets its name once it is whole

var checkpointName = regexp.MustCompile(`^step-[0-9]{9,}-[0-9a-f]{12}\.safetensors$`)

// checkpointEntry lists a checkpoint in the manifest.
type checkpointEntry struct {
	Step   int64         `json:"step"`
	SHA256 string        `json:"sha256"`
	Result *storedResult `json:"result,omitempty"`
}

// file has part of the checksum in it, so that saving a step again never changes a file that is listed.
func (e checkpointEntry) file() string {
	return fmt.Sprintf("step-%09d-%.12s.safetensors", e.Step, e.SHA256)
}

// openNewestCheckpoint passes over damaged and missing files. Any other failure may be a passing one,
// and no reason to give steps up.
func openNewestCheckpoint(open func(name string) (*os.File, error), listed []checkpointEntry) (checkpointfile.File, bool, error) {
	var faults []string
	for _, entry := range slices.Backward(listed) {
		name := filepath.Join(checkpointFolder, entry.file())
		file, err := openWhole(open, entry)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			faults = append(faults, name+" is missing")
		case errors.Is(err, ErrCorrupt):
			faults = append(faults, name+" fails its checksum")
		default:
			return file, err == nil, err
		}
	}
	if len(faults) > 0 {
		return checkpointfile.File{}, false, damaged("%s", strings.Join(faults, ", and "))
	}
	return checkpointfile.File{}, false, nil
}

// openWhole opens a file that passes its checksum, at its start.
func openWhole(open func(name string) (*os.File, error), entry checkpointEntry) (checkpointfile.File, error) {
	file, err := open(entry.file())
	if err != nil {
		return checkpointfile.File{}, err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.NewSectionReader(file, 0, math.MaxInt64))
	if err == nil && hex.EncodeToString(hash.Sum(nil)) != entry.SHA256 {
		err = ErrCorrupt
	}
	if err != nil {
		_ = file.Close() // it was only read
		return checkpointfile.File{}, err
	}
	return checkpointfile.File{File: file, Step: entry.Step, Size: size}, nil
}

func loadAndClose(file checkpointfile.File) (Checkpoint, error) {
	defer func() { _ = file.Close() }() // it was only read
	contents, err := tensorio.ReadSafetensors(file, file.Size)
	if err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{Step: file.Step, State: contents.Tensors, Weights: checkpointfile.WeightNames(contents)}, nil
}
