package data

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/encode"
)

// cacheVersion must change whenever the same files and keys would give other rows, decisions or notes.
const cacheVersion = 1

// fingerprint gives every file its SHA256, as the cache knows files by their contents.
func (l *loader) fingerprint() (err error) {
	l.Train, l.Validation = slices.Clone(l.Train), slices.Clone(l.Validation)
	files := []*File{&l.TrainLabels, &l.ValidationLabels}
	for _, list := range [][]File{l.Train, l.Validation} {
		for i := range list {
			files = append(files, &list[i])
		}
	}
	for _, f := range files {
		if !f.given() || f.SHA256 != "" {
			continue
		}
		hash := sha256.New()
		if _, err := io.Copy(hash, io.NewSectionReader(f.Content, 0, f.Content.Size())); err != nil {
			return f.stream().Explain(err)
		}
		f.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	return nil
}

// A source is all that an entry of the cache is made from.
type source struct {
	// Purpose tells the entries of the same files apart.
	Purpose string
	Files   []string
	Encoder *encode.Encoder
	// These decide the split, and the weights.
	Seed                                   uint64
	HeldOut                                float64
	SplitBy, SplitAfter, DateOrder, Weight string
	// These are for decisions alone.
	Options    *Options
	AnyTargets bool
	ImageKind  string
}

func (s source) key(files ...File) string {
	for _, f := range files {
		s.Files = append(s.Files, f.SHA256+" "+f.Partition)
	}
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, cacheVersion, unicode.Version) // A hash takes everything.
	_ = json.NewEncoder(hash).Encode(s)                      // whose numbers are finite
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func (l *loader) trainSource(e *encode.Encoder) source {
	return source{
		Purpose: "train", Encoder: e, Seed: l.Seed, HeldOut: l.heldOut(),
		SplitBy: l.SplitBy, SplitAfter: l.SplitAfter, DateOrder: l.DateOrder, Weight: l.Weight,
	}
}

func (l *loader) validationSource(e *encode.Encoder) source {
	return source{Purpose: "validation", Encoder: e, Weight: l.Weight}
}

// findOrBuild returns the entry with a key that is known beforehand. Only one process of a machine at a time builds a large one.
func findOrBuild(key string, files []File, build func() (*cache.Entry, error)) (*cache.Entry, error) {
	const worthWaitingFor = 4 << 20
	entry := cache.Open(key)
	if entry == nil && sizeOf(files) >= worthWaitingFor {
		defer cache.AwaitTurn(key)()
		entry = cache.Open(key)
	}
	if entry != nil {
		return entry, nil
	}
	return build()
}

// entry is findOrBuild for rows that follow a stored encoder. While one is being decided, they are always built, since that is what checks them.
func (l *loader) entry(key func() string, files []File, fill func(*cache.Builder) error) (*cache.Entry, error) {
	build := func() (*cache.Entry, error) {
		return cache.Build(lists, func(b *cache.Builder) (string, error) {
			if err := fill(b); err != nil {
				return "", err
			}
			return key(), nil
		})
	}
	if l.follow == nil {
		return build()
	}
	return findOrBuild(key(), files, build)
}

func sizeOf(files []File) (bytes int64) {
	for _, f := range files {
		if f.given() {
			bytes += f.Content.Size()
		}
	}
	return bytes
}

// decisions are what Load has found out about large data, which a second run need not read again.
type decisions struct {
	Recipe json.RawMessage
	Notes  []string
}

func (l *loader) decisionsKey() string {
	s := l.trainSource(l.Base)
	s.Purpose, s.Options, s.AnyTargets, s.ImageKind = fmt.Sprint("decisions for ", len(l.Train)), &l.Options, l.AnyTargets, l.ImageKind
	files := slices.Concat(l.Train, l.Validation, []File{l.TrainLabels, l.ValidationLabels})
	for _, f := range files {
		s.Files = append(s.Files, f.Name) // which the notes may have
	}
	return s.key(files...)
}

// findDecisions returns none if the cache has none.
func (l *loader) findDecisions() (d decisions) {
	entry := cache.Open(l.decisionsKey())
	if entry == nil {
		return d
	}
	var err error
	if entry.Read(func() { err = json.Unmarshal(cache.List[byte](entry, 0), &d) }) != nil || err != nil {
		return decisions{}
	}
	return d
}

func (l *loader) keepDecisions(d *Dataset) {
	if !slices.ContainsFunc(d.entries(), (*cache.Entry).IsMapped) {
		return
	}
	recipe, err := json.Marshal(d.Encoder)
	if err != nil {
		return
	}
	if text, err := json.Marshal(decisions{recipe, d.Notes}); err == nil {
		cache.Keep(l.decisionsKey(), text)
	}
}

func (d *Dataset) entries() []*cache.Entry {
	return []*cache.Entry{d.Train.features, d.Train.others, d.Validation.features, d.Validation.others}
}

func (d *Dataset) memoryWarning() []string {
	for _, entry := range d.entries() {
		if entry.Trouble != nil {
			return []string{"warning: each worker holds the rows in its memory, as the cache cannot take them: " + entry.Trouble.Error()}
		}
	}
	return nil
}

// watched counts what is read of the files, which is to be about so many passes over them.
func watched(work string, passes int, files []File) (_ []File, done func()) {
	p := &cache.Progress{Work: work, Total: int64(passes) * sizeOf(files)}
	files = slices.Clone(files)
	for i, f := range files {
		files[i].Content = io.NewSectionReader(countingReader{f.Content, p}, 0, f.Content.Size())
	}
	return files, p.Show()
}

type countingReader struct {
	from     io.ReaderAt
	progress *cache.Progress
}

func (r countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.progress.Add(int64(len(p)))
	return r.from.ReadAt(p, offset)
}
