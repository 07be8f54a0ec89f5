package store

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/tensorio"
)

const (
	newCheckpointFile = "checkpoint.new" // gets its name once it is whole
	// checkpointBuffer gathers small tensors into few writes; large ones pass it by.
	checkpointBuffer = 64 << 10

	stepMetadata = "lockstep.step"
	roleMetadata = "lockstep.role." // followed by a tensor's name
	weightRole   = "weight"
	stateRole    = "state"
)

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

func writeCheckpoint(d disk, folder *os.Root, c Checkpoint) (checkpointEntry, error) {
	metadata := map[string]string{stepMetadata: strconv.FormatInt(c.Step, 10)}
	for name := range c.State {
		metadata[roleMetadata+name] = stateRole
	}
	for _, name := range c.weightNames() {
		if _, ok := c.State[name]; !ok {
			return checkpointEntry{}, fmt.Errorf("weight %q is not in the state", name)
		}
		metadata[roleMetadata+name] = weightRole
	}
	hash := sha256.New()
	err := d.writeFile(folder, newCheckpointFile, func(file io.Writer) error {
		out := bufio.NewWriterSize(io.MultiWriter(file, hash), checkpointBuffer)
		if err := tensorio.WriteSafetensors(out, tensorio.Safetensors{Tensors: c.State, Metadata: metadata}); err != nil {
			return err
		}
		return out.Flush()
	})
	if err != nil {
		return checkpointEntry{}, err
	}
	entry := checkpointEntry{Step: c.Step, SHA256: hex.EncodeToString(hash.Sum(nil))}
	return entry, d.publish(folder, newCheckpointFile, entry.file())
}

// loadNewestCheckpoint passes over damaged and missing files. Any other failure may be a passing one,
// and no reason to give steps up.
func loadNewestCheckpoint(open func(name string) (*os.File, error), listed []checkpointEntry) (Checkpoint, bool, error) {
	var faults []string
	for _, entry := range slices.Backward(listed) {
		name := filepath.Join(checkpointFolder, entry.file())
		c, err := readCheckpoint(open, entry)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			faults = append(faults, name+" is missing")
		case errors.Is(err, ErrCorrupt):
			faults = append(faults, name+" fails its checksum")
		default:
			return c, err == nil, err
		}
	}
	if len(faults) > 0 {
		return Checkpoint{}, false, damaged("%s", strings.Join(faults, ", and "))
	}
	return Checkpoint{}, false, nil
}

func readCheckpoint(open func(name string) (*os.File, error), entry checkpointEntry) (Checkpoint, error) {
	file, err := open(entry.file())
	if err != nil {
		return Checkpoint{}, err
	}
	defer func() { _ = file.Close() }() // it was only read
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	if err != nil {
		return Checkpoint{}, err
	}
	if hex.EncodeToString(hash.Sum(nil)) != entry.SHA256 {
		return Checkpoint{}, ErrCorrupt
	}
	contents, err := tensorio.ReadSafetensors(file, size)
	if err != nil {
		return Checkpoint{}, err
	}
	c := Checkpoint{Step: entry.Step, State: contents.Tensors, Weights: []string{}}
	for name := range c.State {
		if contents.Metadata[roleMetadata+name] == weightRole {
			c.Weights = append(c.Weights, name)
		}
	}
	slices.Sort(c.Weights)
	return c, nil
}
