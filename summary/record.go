package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// fromReplicaZero is the rule, in an encoded record, that replica 0's value is the point.
const fromReplicaZero = 0

// Record is a point as one replica emitted it, before [Combine].
type Record struct {
	Point
	Replica int
}

// AppendBinary appends r as it travels between processes. The caller keeps track of the length.
func (r Record) AppendBinary(b []byte) ([]byte, error) {
	if err := r.Validate(); err != nil {
		return b, err
	}
	if r.Replica < 0 || r.Replica > math.MaxInt32 {
		return b, fmt.Errorf("summary %s: there is no replica %d", r.Tag, r.Replica)
	}
	b = binary.AppendUvarint(b, fromReplicaZero)
	b = binary.AppendUvarint(b, uint64(r.Replica))
	b = binary.AppendUvarint(b, uint64(r.Step))
	b = appendString(b, r.Tag)
	b = binary.AppendUvarint(b, uint64(len(r.Collections)))
	for _, name := range r.Collections {
		b = appendString(b, name)
	}
	return r.Value.AppendBinary(b)
}

// UnmarshalBinary reads exactly what AppendBinary wrote. It checks everything, and keeps no part of data.
func (r *Record) UnmarshalBinary(data []byte) error {
	in := recordReader{rest: data}
	var record Record
	in.number(fromReplicaZero)
	record.Replica = int(in.number(math.MaxInt32))
	record.Step = int64(in.number(math.MaxInt64))
	record.Tag = in.string()
	for range in.number(maxCollections) {
		record.Collections = append(record.Collections, in.string())
	}
	if in.bad {
		return errors.New("summary: the record is malformed")
	}
	if err := record.Value.UnmarshalBinary(in.rest); err != nil {
		return err
	}
	if err := record.Validate(); err != nil {
		return err
	}
	*r = record
	return nil
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// recordReader reads a record's fields, and remembers whether any was cut or out of range.
type recordReader struct {
	rest []byte
	bad  bool
}

func (in *recordReader) number(limit uint64) uint64 {
	v, n := binary.Uvarint(in.rest)
	if n <= 0 || v > limit {
		in.bad = true
		return 0
	}
	in.rest = in.rest[n:]
	return v
}

func (in *recordReader) string() string {
	n := int(in.number(MaxTagLength))
	if n > len(in.rest) {
		in.bad = true
		return ""
	}
	s := string(in.rest[:n])
	in.rest = in.rest[n:]
	return s
}
