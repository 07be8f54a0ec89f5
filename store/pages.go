package store

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"math"
	"os"
	"slices"
)

// bbolt trusts its pages. A wrong page number can send it round a loop until the stack overflows, which
// no recover catches, or have it write over live data; a damaged meta page makes it drop the last
// transaction in silence. Its own Tx.Check shares those weaknesses, so this file walks the pages itself.

// The layout of bbolt's file format 2.
const (
	pageHeaderSize   = 16 // number uint64, flags uint16, count uint16, overflow uint32
	elementSize      = 16 // branch: position, key size uint32, child uint64; leaf: flags, position, key size, value size uint32
	bucketHeaderSize = 16 // root uint64, sequence uint64; a root of 0 is followed by an inline page
	metaSize         = 64
	branchFlag       = 0x01
	leafFlag         = 0x02
	freelistFlag     = 0x10
	longFreelist     = 0xffff // as a count: the real one is the first entry
	noFreelist       = math.MaxUint64
)

var native = binary.NativeEndian

// boltMeta is the root of one transaction's pages.
type boltMeta struct{ root, freelist, pages, transaction uint64 }

// readMeta returns the newer meta page. Each is written within one sector, so a crash leaves both whole.
func (db *database) readMeta() (boltMeta, error) {
	var newest boltMeta
	for i := range int64(2) {
		m := make([]byte, metaSize)
		if _, err := db.file.ReadAt(m, i*db.pageSize()+pageHeaderSize); err != nil {
			return newest, err
		}
		hash := fnv.New64a()
		hash.Write(m[:56])
		if hash.Sum64() != native.Uint64(m[56:]) {
			return newest, damagedPage(uint64(i))
		}
		if transaction := native.Uint64(m[48:]); transaction >= newest.transaction {
			newest = boltMeta{native.Uint64(m[16:]), native.Uint64(m[32:]), native.Uint64(m[40:]), transaction}
		}
	}
	info, err := db.file.Stat()
	if err != nil {
		return newest, err
	}
	if have := uint64(info.Size() / db.pageSize()); have < newest.pages {
		return newest, damaged("%s is cut: it has %d pages of %d", databaseFile, have, newest.pages)
	}
	return newest, nil
}

func (db *database) pageSize() int64 { return int64(db.bolt.Info().PageSize) }

func damagedPage(number uint64) error {
	return damaged("page %d of %s is not valid", number, databaseFile)
}

// checkDepth says how much of the file checkPages reads.
type checkDepth bool

const (
	forReading checkDepth = false // branches alone, about a hundredth of the file; checksums cover the leaves
	forWriting checkDepth = true  // every page in use
)

// checkPages checks that the pages form trees, and that none of them is also listed as free.
func (db *database) checkPages(meta boltMeta, depth checkDepth) error {
	w := pageWalk{file: db.file, pageSize: db.pageSize(), depth: depth, claimed: make([]bool, meta.pages)}
	if meta.freelist != noFreelist {
		if err := w.freelist(meta.freelist); err != nil {
			return err
		}
	}
	_, _, err := w.tree(meta.root, true)
	return err
}

type pageWalk struct {
	file     *os.File
	pageSize int64
	depth    checkDepth
	claimed  []bool
}

// page is a page with its overflow pages.
type page []byte

func (p page) flags() uint16 { return native.Uint16(p[8:]) }
func (p page) count() int    { return int(native.Uint16(p[10:])) }

// element returns a key with its value in a leaf, or with its child in a branch.
func (p page) element(i int) (key, value []byte, child uint64, ok bool) {
	at := pageHeaderSize + i*elementSize
	if at+elementSize > len(p) {
		return nil, nil, 0, false
	}
	fields := p[at:]
	var valueSize uint64
	if p.flags() == leafFlag {
		fields, valueSize = fields[4:], uint64(native.Uint32(fields[12:]))
	} else {
		child = native.Uint64(fields[8:])
	}
	start := uint64(at) + uint64(native.Uint32(fields))
	middle := start + uint64(native.Uint32(fields[4:]))
	if middle+valueSize > uint64(len(p)) {
		return nil, nil, 0, false
	}
	return p[start:middle], p[middle : middle+valueSize], child, true
}

// claim gives a page its one use.
func (w *pageWalk) claim(number uint64) error {
	if number < 2 || number >= uint64(len(w.claimed)) || w.claimed[number] {
		return damagedPage(number)
	}
	w.claimed[number] = true
	return nil
}

func (w *pageWalk) read(number uint64) (page, error) {
	if err := w.claim(number); err != nil {
		return nil, err
	}
	p := make(page, w.pageSize)
	if _, err := w.file.ReadAt(p, int64(number)*w.pageSize); err != nil {
		return nil, err
	}
	if native.Uint64(p) != number {
		return nil, damagedPage(number)
	}
	overflow := uint64(native.Uint32(p[12:]))
	for i := range overflow {
		if err := w.claim(number + 1 + i); err != nil {
			return nil, err
		}
	}
	p = slices.Concat(p, make(page, int64(overflow)*w.pageSize))
	_, err := w.file.ReadAt(p[w.pageSize:], int64(number+1)*w.pageSize)
	return p, err
}

func (w *pageWalk) freelist(number uint64) error {
	p, err := w.read(number)
	if err != nil {
		return err
	}
	count, entries := uint64(p.count()), p[pageHeaderSize:]
	if count == longFreelist {
		count, entries = native.Uint64(entries), entries[8:]
	}
	if p.flags() != freelistFlag || count > uint64(len(entries)/8) {
		return damagedPage(number)
	}
	for i := range count {
		if err := w.claim(native.Uint64(entries[8*i:])); err != nil {
			return err
		}
	}
	return nil
}

// tree checks the tree under a page, and returns its first key and whether it is a single leaf.
// The values of the top tree are the buckets.
func (w *pageWalk) tree(number uint64, top bool) (first []byte, leaf bool, err error) {
	p, err := w.read(number)
	if err != nil {
		return nil, false, err
	}
	leaf = p.flags() == leafFlag
	if !leaf && (p.flags() != branchFlag || p.count() == 0) {
		return nil, false, damagedPage(number)
	}
	aboveLeaves := false // all leaves are equally deep, so the first child tells
	for i := range p.count() {
		key, value, child, ok := p.element(i)
		switch {
		case !ok:
			err = damagedPage(number)
		case leaf && top:
			err = w.bucket(number, value)
		case leaf:
		case aboveLeaves && !top && w.depth == forReading:
			err = w.claim(child)
		default:
			var childFirst []byte
			if childFirst, aboveLeaves, err = w.tree(child, top); err == nil && !bytes.Equal(childFirst, key) {
				err = damagedPage(number)
			}
		}
		if err != nil {
			return nil, false, err
		}
		if i == 0 {
			first = key
		}
	}
	return first, leaf, nil
}

func (w *pageWalk) bucket(parent uint64, value []byte) error {
	if len(value) < bucketHeaderSize {
		return damagedPage(parent)
	}
	if root := native.Uint64(value); root != 0 {
		_, _, err := w.tree(root, false)
		return err
	}
	inline := page(value[bucketHeaderSize:])
	if len(inline) < pageHeaderSize || inline.flags() != leafFlag {
		return damagedPage(parent)
	}
	for i := range inline.count() {
		if _, _, _, ok := inline.element(i); !ok {
			return damagedPage(parent)
		}
	}
	return nil
}
