package checkpointfile

import (
	"io"
	"os"
)

// OfWriter returns the checkpoints of a *store.Writer. Package store sets it, as its public API has no place for it.
var OfWriter func(writer any) Folder

// A Folder holds a run's checkpoints. It is safe for concurrent use, and its memory does not grow with a tensor's size.
type Folder interface {
	// Stage checks one file from r, reads no byte beyond it, and syncs it to the disk. The run can be used meanwhile.
	// Stage waits until the previous file is published or discarded. An error leaves nothing staged.
	// It is a [*StreamError] if r or its bytes are at fault.
	Stage(r io.Reader) (Staged, error)
	// OpenNewest opens the checkpoint that LoadCheckpoint would load, after reading it once for its checksum.
	// It returns false if the run has none yet. The caller closes the file.
	OpenNewest() (File, bool, error)
}

// Staged is a whole checkpoint that the run does not list yet. One goroutine at a time may use it, and must publish or discard it.
type Staged interface {
	Contents() Contents
	// WeightsSHA256 reads the file, and returns what store.Checkpoint's method of that name would.
	WeightsSHA256() (string, error)
	// Publish lists the file as SaveCheckpoint does. If it fails, the file is discarded.
	Publish(result *Result) error
	// Discard removes the file, unless it is published or discarded already.
	Discard()
}

// Result has the fields of store.Result, so each converts to the other.
type Result struct {
	Step             int64
	WeightsSHA256    string
	SamplesPerSecond float64
	Metrics          map[string]float64
	Stopped          bool
}

// A File is a listed checkpoint, open for reading. It stays readable when newer checkpoints replace it.
type File struct {
	*os.File
	Step, Size int64
}
