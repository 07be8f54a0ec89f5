package store

import "fmt"

// formatVersion is the version of the run folder that this release writes, and the newest that it reads.
const formatVersion = 1

var (
	versionsKey = []byte("versions")
	headerKey   = []byte("run")
	manifestKey = []byte("manifest")
)

// versions keeps its key and its encoding in every format, so that any release can name a newer one.
type versions struct {
	Format     int `json:"format"`
	Arithmetic int `json:"arithmetic"`
}

// header is what changes only when a run is opened.
type header struct {
	ID  string `json:"id"`
	Job Job    `json:"job"`
}

// manifest is what any transaction may change. Its counts show when entries have been lost.
type manifest struct {
	Tags        int               `json:"tags"`
	Events      int64             `json:"events"`
	Members     []string          `json:"members,omitempty"`
	Checkpoints []checkpointEntry `json:"checkpoints,omitempty"` // oldest first
	Status      *Status           `json:"status,omitempty"`
}

func (m manifest) newest() (checkpointEntry, bool) {
	if len(m.Checkpoints) == 0 {
		return checkpointEntry{}, false
	}
	return m.Checkpoints[len(m.Checkpoints)-1], true
}

// result returns the newest checkpoint's result, if that finishes a job of the given length.
func (m manifest) result(length int64) (Result, bool) {
	entry, _ := m.newest()
	if r := entry.Result; r != nil && (r.Stopped || length <= r.Length) {
		return r.result(), true
	}
	return Result{}, false
}

func (t tables) readManifest() (manifest, error) {
	var m manifest
	err := t.meta.getJSON(manifestKey, &m)
	return m, err
}

// description is all of a run but its points and events.
type description struct {
	versions versions
	header   header
	manifest manifest
}

func (t tables) readDescription() (d description, err error) {
	if d.versions, err = readVersions(t.meta); err != nil {
		return d, err
	}
	if err = t.meta.getJSON(headerKey, &d.header); err != nil {
		return d, err
	}
	d.manifest, err = t.readManifest()
	return d, err
}

func readVersions(meta table) (versions, error) {
	var v versions
	if err := meta.getJSON(versionsKey, &v); err != nil {
		return v, err
	}
	if v.Format > formatVersion {
		return v, fmt.Errorf("%w: it is format %d, and this release reads up to %d", ErrNewerFormat, v.Format, formatVersion)
	}
	return v, nil
}
