package cache

import (
	"os"
	"sync"
	"sync/atomic"
)

// underway has the partial files of this process. It is global, as the signals that end a process are.
var underway = struct {
	sync.Mutex
	byPath map[string]*Progress
}{byPath: map[string]*Progress{}}

// Progress counts the bytes that have been read of the files that a cached one is made from.
type Progress struct {
	// Work says what is being done, as in "Tokenising book.txt".
	Work  string
	Total int64
	read  atomic.Int64
}

func (p *Progress) Write(part []byte) (int, error) {
	p.read.Add(int64(len(part)))
	return len(part), nil
}

func createPartial(folder string, p *Progress) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	underway.Lock()
	defer underway.Unlock()
	file, err := os.CreateTemp(folder, "*"+partialSuffix)
	if err == nil {
		underway.byPath[file.Name()] = p
	}
	return file, err
}

func removePartial(path string) {
	underway.Lock()
	defer underway.Unlock()
	_ = os.Remove(path) // gone, if all went well
	delete(underway.byPath, path)
}

// Underway returns how far this process is with each file that it is making, in percent by Work.
func Underway() map[string]int64 {
	underway.Lock()
	defer underway.Unlock()
	percents := map[string]int64{}
	for _, p := range underway.byPath {
		percents[p.Work] = 100 * p.read.Load() / max(p.Total, 1)
	}
	return percents
}

// Abandon removes the partial files of a process that is about to exit.
func Abandon() {
	underway.Lock()
	defer underway.Unlock()
	for path := range underway.byPath {
		_ = os.Remove(path) // A later run trims what is left.
	}
}
