package cache

import (
	"os"
	"sync"
	"sync/atomic"
)

// underway has the partial files of this process, and its work in progress. It is global, as the signals that end a process are.
var underway = struct {
	sync.Mutex
	paths map[string]bool
	shown map[*Progress]bool
}{paths: map[string]bool{}, shown: map[*Progress]bool{}}

// Progress counts the bytes that have been read of the files that a cached one is made from.
type Progress struct {
	// Work says what is being done, as in "Tokenising book.txt".
	Work  string
	Total int64
	read  atomic.Int64
}

func (p *Progress) Write(part []byte) (int, error) {
	p.Add(int64(len(part)))
	return len(part), nil
}

// Add counts bytes that have been read.
func (p *Progress) Add(bytes int64) { p.read.Add(bytes) }

// Show lists the work in [Underway] until done is called.
func (p *Progress) Show() (done func()) {
	underway.Lock()
	defer underway.Unlock()
	underway.shown[p] = true
	return func() {
		underway.Lock()
		defer underway.Unlock()
		delete(underway.shown, p)
	}
}

func createPartial(folder string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	underway.Lock()
	defer underway.Unlock()
	file, err := os.CreateTemp(folder, "*"+partialSuffix)
	if err == nil {
		underway.paths[file.Name()] = true
	}
	return file, err
}

func removePartial(path string) {
	underway.Lock()
	defer underway.Unlock()
	_ = os.Remove(path) // gone, if all went well
	delete(underway.paths, path)
}

// Underway returns how far this process is with each file that it is making, in percent by Work.
func Underway() map[string]int64 {
	underway.Lock()
	defer underway.Unlock()
	percents := map[string]int64{}
	for p := range underway.shown {
		percents[p.Work] = min(100*p.read.Load()/max(p.Total, 1), 100)
	}
	return percents
}

// Abandon removes the partial files of a process that is about to exit.
func Abandon() {
	underway.Lock()
	defer underway.Unlock()
	for path := range underway.paths {
		_ = os.Remove(path) // A later run trims what is left.
	}
}
