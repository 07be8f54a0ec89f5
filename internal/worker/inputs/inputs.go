// Package inputs gives a worker the job's files: its own copies where it has them, and otherwise the coordinator's.
package inputs

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/lockstep/lockstep/internal/data/inputfile"
	"github.com/lockstep/lockstep/store"
)

// FetchFunc returns one block of the coordinator's file with that fingerprint.
type FetchFunc func(sha256 string, block int64) ([]byte, error)

// Source opens the inputs of one job after another.
type Source struct {
	Fetch       FetchFunc
	AlwaysFetch bool // even where the worker has the file
	Cache       *Cache
	Logger      *slog.Logger

	mu    sync.Mutex
	files []*inputfile.File
}

// Open returns a job's inputs by name, and closes those of the job before.
// Checking a file takes a pass over it. Lazily, that waits for the first read, which suits a program that may find all it needs in a cache.
func (s *Source) Open(listed []store.Input, lazily bool) map[string]io.ReaderAt {
	s.Close()
	opened := map[string]io.ReaderAt{}
	for _, input := range listed {
		if lazily {
			opened[input.Name] = inputfile.Lazy(func() (io.ReaderAt, error) { return s.open(input), nil })
		} else {
			opened[input.Name] = s.open(input)
		}
	}
	return opened
}

// open prefers a file with the input's contents, at the input's path or under its name in the working folder.
func (s *Source) open(input store.Input) io.ReaderAt {
	remote := sync.OnceValue(func() io.ReaderAt {
		s.Logger.Info("reading an input from the coordinator, or from the cache", "input", input.Path)
		s.Cache.open()
		return &remoteInput{input: input, cache: s.Cache, fetch: s.Fetch}
	})
	for _, path := range []string{input.Path, filepath.Base(input.Path)} {
		if info, err := os.Stat(path); s.AlwaysFetch || err != nil || info.Size() != input.Size {
			continue
		}
		file, err := inputfile.Open(path)
		if err != nil {
			continue
		}
		s.mu.Lock()
		s.files = append(s.files, file)
		s.mu.Unlock()
		if file.SHA256 == input.SHA256 {
			return localInput{file, remote}
		}
	}
	return remote()
}

// Close closes the files of the last job.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.files {
		_ = file.Close() // only read
	}
	s.files = nil
}

// localInput is the worker's own copy of an input. The coordinator supplies what has changed in it since it was opened.
type localInput struct {
	file   *inputfile.File
	remote func() io.ReaderAt
}

func (l localInput) ReadAt(p []byte, offset int64) (int, error) {
	n, err := l.file.ReadAt(p, offset)
	if errors.Is(err, inputfile.ErrChanged) {
		return l.remote().ReadAt(p, offset)
	}
	return n, err
}
