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
	blockSuffix   = ".block"
	checksumBytes = 8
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

// get returns nil for a block that is not there whole.
func (c *Cache) get(key blockKey) []byte {
	if c.dir == "" {
		return nil
	}
	data, err := os.ReadFile(c.path(key))
	if err != nil || len(data) < checksumBytes || binary.LittleEndian.Uint64(data) != xxhash.Sum64(data[checksumBytes:]) {
		return nil
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // at worst it is evicted early
	return data[checksumBytes:]
}

// put only warns of a failure, since a cache just saves time.
func (c *Cache) put(key blockKey, block []byte) {
	if c.dir == "" {
		return
	}
	data := append(binary.LittleEndian.AppendUint64(nil, xxhash.Sum64(block)), block...)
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
