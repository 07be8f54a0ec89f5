package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

const checksumSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// table is a bucket whose values end in a checksum of key and value, as bbolt keeps none of its own.
// What it returns is valid only inside the transaction.
type table struct {
	name   string
	bucket *bolt.Bucket
}

// tables is a run's database within one transaction.
type tables struct{ meta, tags, blocks, events table }

// tablesFrom asks bucket for each of the tables, of which any may be missing.
func tablesFrom(bucket func(name []byte) *bolt.Bucket) tables {
	named := func(name string) table { return table{name, bucket([]byte(name))} }
	return tables{named("meta"), named("tags"), named("blocks"), named("events")}
}

func (t tables) all() []table { return []table{t.meta, t.tags, t.blocks, t.events} }

func createTables(tx *bolt.Tx) (tables, error) {
	for _, t := range tablesFrom(tx.Bucket).all() {
		if _, err := tx.CreateBucket([]byte(t.name)); err != nil {
			return tables{}, err
		}
	}
	return tablesFrom(tx.Bucket), nil
}

func openTables(tx *bolt.Tx) (tables, error) {
	t := tablesFrom(tx.Bucket)
	if t.meta.bucket == nil && t.tags.bucket == nil && t.blocks.bucket == nil {
		return t, fmt.Errorf("%w: %s is some other database", ErrNotARun, databaseFile)
	}
	// The version comes first, as a newer format may have other tables.
	if t.meta.bucket != nil {
		if _, err := readVersions(t.meta); err != nil {
			return t, err
		}
	}
	for _, each := range t.all() {
		if each.bucket == nil {
			return t, damaged("%s has lost its %s", databaseFile, each.name)
		}
	}
	// These two only grow at the end of a series, so pages need no room to spare.
	t.blocks.bucket.FillPercent, t.events.bucket.FillPercent = 1, 1
	return t, nil
}

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// put takes value over, and may append to it.
func (t table) put(key, value []byte) error {
	return t.bucket.Put(key, binary.LittleEndian.AppendUint32(value, checksum(key, value)))
}

// get returns a value that must be there.
func (t table) get(key []byte) ([]byte, error) { return t.verify(key, t.bucket.Get(key)) }

// verify returns what was put, given what the bucket holds.
func (t table) verify(key, stored []byte) ([]byte, error) {
	size := len(stored) - checksumSize
	if size < 0 || checksum(key, stored[:size]) != binary.LittleEndian.Uint32(stored[size:]) {
		return nil, damaged("an entry among the %s of %s is missing or fails its checksum", t.name, databaseFile)
	}
	return stored[:size:size], nil
}

func (t table) putJSON(key []byte, v any) error {
	value, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return t.put(key, value)
}

func (t table) getJSON(key []byte, v any) error {
	value, err := t.get(key)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(value, v); err != nil {
		return damaged("%s: %s: %v", databaseFile, t.name, err)
	}
	return nil
}
