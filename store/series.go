package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/summary"
)

// Tag describes the points of one tag.
type Tag struct {
	Name        string
	Kind        summary.Kind
	Collections []string
	Count       int64
	LastStep    int64
	Last        summary.Value
}

// series is a tag's entry in the tags table. It holds the newest points itself, and moves them to the
// blocks table only as a full block, so that the layout does not depend on how points were batched.
type series struct {
	tag         string
	collections []string
	count       int64
	tail        block // never empty once stored
}

// blockKey sorts blocks by tag and then by their last step. No tag holds a zero byte.
func blockKey(tag string, last int64) []byte {
	return binary.BigEndian.AppendUint64(append([]byte(tag), 0), uint64(last))
}

func (s series) encode() []byte {
	out := make([]byte, 0, len(s.tail.points)+64)
	out = binary.AppendUvarint(out, uint64(s.count))
	out = binary.AppendUvarint(out, uint64(len(s.collections)))
	for _, name := range s.collections {
		out = append(binary.AppendUvarint(out, uint64(len(name))), name...)
	}
	return s.tail.appendTo(out)
}

func (t tables) decodeSeries(key, stored []byte) (series, error) {
	data, err := t.tags.verify(key, stored)
	if err != nil {
		return series{}, err
	}
	in := fieldReader{rest: data}
	s := series{tag: string(key), count: int64(in.number())}
	for n := in.number(); n > 0 && !in.bad; n-- {
		s.collections = append(s.collections, string(in.bytes()))
	}
	if err := in.err(); err != nil {
		return series{}, err
	}
	s.tail, err = decodeBlock(bytes.Clone(in.rest))
	return s, err
}

func (s series) describe() (Tag, error) {
	var last []byte
	if err := s.tail.each(func(_ int64, value []byte) bool { last = value; return true }); err != nil {
		return Tag{}, err
	}
	value, err := decodeValue(last)
	return Tag{s.tag, value.Kind(), s.collections, s.count, s.tail.last, value}, err
}

// readSeries returns the series of tag. It calls a tag unknown only once it has seen all the others.
func (t tables) readSeries(tag string) (series, error) {
	if stored := t.tags.bucket.Get([]byte(tag)); stored != nil {
		return t.decodeSeries([]byte(tag), stored)
	}
	all, err := t.readAllSeries()
	if err != nil {
		return series{}, err
	}
	if i := slices.IndexFunc(all, func(s series) bool { return s.tag == tag }); i >= 0 {
		return all[i], nil
	}
	return series{}, fmt.Errorf("%w %q", ErrUnknownTag, tag)
}

func (t tables) readAllSeries() ([]series, error) {
	m, err := t.readManifest()
	if err != nil {
		return nil, err
	}
	var all []series
	err = t.tags.bucket.ForEach(func(key, stored []byte) error {
		s, err := t.decodeSeries(key, stored)
		if err == nil && len(all) > 0 && s.tag <= all[len(all)-1].tag {
			err = damaged("the tags of %s are out of order", databaseFile)
		}
		all = append(all, s)
		return err
	})
	if err == nil && len(all) != m.Tags {
		err = damaged("%s has %d tags of %d", databaseFile, len(all), m.Tags)
	}
	return all, err
}

func (t tables) readTags() ([]Tag, error) {
	all, err := t.readAllSeries()
	if err != nil {
		return nil, err
	}
	tags := make([]Tag, len(all))
	for i, s := range all {
		if tags[i], err = s.describe(); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// eachBlock calls visit, until it returns false, with the blocks of s that reach step from or beyond,
// the tail last. Blocks are valid only inside the transaction.
func (t tables) eachBlock(s series, from int64, visit func(block) bool) error {
	if s.tail.last < from {
		return nil
	}
	cursor := t.blocks.bucket.Cursor()
	key, stored := cursor.Seek(blockKey(s.tag, from))
	for first := true; ; first = false {
		b := s.tail
		if from <= s.tail.previous {
			var err error
			if b, err = t.decodeStoredBlock(s.tag, key, stored); err != nil {
				return err
			}
		}
		if b.last < from || b.previous >= from || !first && b.previous != from-1 {
			return damaged("%s has lost points of %s from step %d", databaseFile, s.tag, from)
		}
		if !visit(b) || b.last >= s.tail.last {
			return nil
		}
		from = b.last + 1
		key, stored = cursor.Next()
	}
}

func (t tables) decodeStoredBlock(tag string, key, stored []byte) (block, error) {
	data, err := t.blocks.verify(key, stored)
	if err != nil {
		return block{}, err
	}
	b, err := decodeBlock(data)
	if err == nil && !bytes.Equal(key, blockKey(tag, b.last)) {
		err = damaged("%s has lost points of %s", databaseFile, tag)
	}
	return b, err
}

// appendPoints adds points that all have one tag, in ascending order of step.
func (t tables) appendPoints(m *manifest, tag string, pending *pendingSeries) error {
	key := []byte(tag)
	s := series{tag: tag, collections: pending.collections, tail: block{previous: noStep, last: noStep}}
	if pending.isNew {
		m.Tags++
	} else {
		var err error
		if s, err = t.decodeSeries(key, t.tags.bucket.Get(key)); err != nil {
			return err
		}
	}
	values := pending.values
	for _, p := range pending.points {
		value := values[:p.size]
		values = values[p.size:]
		for !s.tail.add(p.step, value) {
			if err := t.blocks.put(blockKey(tag, s.tail.last), s.tail.appendTo(nil)); err != nil {
				return err
			}
			s.tail = block{previous: s.tail.last, last: s.tail.last, points: s.tail.points[:0]}
		}
		s.count++
	}
	return t.tags.put(key, s.encode())
}

// rewindSeries leaves s as it was before its first point after step.
func (t tables) rewindSeries(m *manifest, s series, step int64) error {
	for {
		kept, dropped, err := s.tail.upTo(step)
		if err != nil {
			return err
		}
		s.tail, s.count = kept, s.count-dropped
		if len(kept.points) > 0 {
			return t.tags.put([]byte(s.tag), s.encode())
		}
		if kept.previous == noStep {
			m.Tags--
			return t.tags.bucket.Delete([]byte(s.tag))
		}
		key := blockKey(s.tag, kept.previous)
		if s.tail, err = t.decodeStoredBlock(s.tag, key, t.blocks.bucket.Get(key)); err != nil {
			return err
		}
		if err := t.blocks.bucket.Delete(key); err != nil {
			return err
		}
	}
}
