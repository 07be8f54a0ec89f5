package inputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	blockSuffix = ".block"
	// A block's file has each of its pages behind a checksum, so that a small read need not check all.
	pageBytes, checksumBytes = 4 << 10, 8
	storedBytes              = checksumBytes + pageBytes
	// Listing the folder is slow, so it is trimmed after each of so many parts of its limit is written.
	trimsPerLimit = 16
)

// blockName tells blocks from whatever else a user keeps in the folder.
var blockName = regexp.MustCompile(`^[0-9a-f]{32}-\d+\` + blockSuffix + `$`)

// A Cache keeps fetched blocks on disk, a file for each. Several workers may share
// the folder: a block that is half written, damaged or removed is just fetched again.
type Cache struct {
	dir    string // empty where the user has no cache folder
	limit  int64
	logger *slog.Logger
	opened sync.Once
	warned sync.Once

	mu   sync.Mutex
	room int64 // bytes that may be written before the next trim
}

type blockKey struct {
	sha256 string
	index  int64
}

// NewCache returns a cache of up to limit bytes. An empty dir means lockstep/inputs in the user's cache folder.
func NewCache(dir string, limit int64, logger *slog.Logger) *Cache {
	if home, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(home, "lockstep", "inputs")
	}
	return &Cache{dir: dir, limit: limit, logger: logger}
}

// path hashes the key, as the fingerprint is the coordinator's text and must not steer it.
// The prefix passes over what the first release cached, which nobody had held to the fingerprint.
func (c *Cache) path(key blockKey) string {
	return filepath.Join(c.dir, fmt.Sprintf("%.16x-%d%s", sha256.Sum256([]byte("confirmed "+key.sha256)), key.index, blockSuffix))
}

// open brings the folder within the limit, which an earlier worker may have set higher.
func (c *Cache) open() {
	if c.dir == "" {
		c.warn(errors.New("this user has no cache folder, and none was chosen"))
		return
	}
	c.opened.Do(func() { c.warn(c.trim(c.limit)) })
}

func (c *Cache) warn(err error) {
	if err != nil {
		c.warned.Do(func() { c.logger.Warn("fetched inputs are not being cached", "reason", err) })
	}
}

// get returns the bytes from, …, to-1 of a block, or nil if they are not there whole.
func (c *Cache) get(key blockKey, from, to int) []byte {
	if c.dir == "" {
		return nil
	}
	file, err := os.Open(c.path(key))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // only read
	first, last := from/pageBytes, (to-1)/pageBytes
	stored := make([]byte, (last+1-first)*storedBytes)
	n, _ := file.ReadAt(stored, int64(first*storedBytes)) // The last page may be short, and the checksums show any fault.
	data := stored[:0]
	for page := range slices.Chunk(stored[:n], storedBytes) {
		if len(page) < checksumBytes || binary.LittleEndian.Uint64(page) != xxhash.Sum64(page[checksumBytes:]) {
			return nil
		}
		data = append(data, page[checksumBytes:]...)
	}
	if len(data) < to-first*pageBytes {
		return nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // at worst it is evicted early
	return data[from%pageBytes:][:to-from]
}

// BytesHeld returns how much of an input a block's file of that size holds.
func BytesHeld(fileSize int64) int64 {
	return fileSize - (fileSize+storedBytes-1)/storedBytes*checksumBytes
}

// put only warns of a failure, since a cache just saves time.
func (c *Cache) put(key blockKey, block []byte) {
	if c.dir == "" {
		return
	}
	data := make([]byte, 0, len(block)+(len(block)/pageBytes+1)*checksumBytes)
	for page := range slices.Chunk(block, pageBytes) {
		data = append(binary.LittleEndian.AppendUint64(data, xxhash.Sum64(page)), page...)
	}
	fits, err := c.reserve(int64(len(data)))
	if fits {
		err = os.WriteFile(c.path(key), data, 0o600)
	}
	c.warn(err)
}

func (c *Cache) reserve(size int64) (fits bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if size > c.limit {
		return false, nil
	}
	if size > c.room {
		room := max(size, c.limit/trimsPerLimit)
		if err := c.trim(c.limit - room); err != nil {
			return false, err
		}
		c.room = room
	}
	c.room -= size
	return true, nil
}

// trim removes the least recently used blocks beyond so many bytes, and no file that is not a block.
func (c *Cache) trim(keep int64) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var blocks []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && blockName.MatchString(entry.Name()) {
			blocks = append(blocks, info)
		}
	}
	slices.SortFunc(blocks, func(a, b fs.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	for _, block := range blocks {
		if keep -= block.Size(); keep >= 0 {
			continue
		}
		if err := os.Remove(filepath.Join(c.dir, block.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
