package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// Record is a point as one replica emitted it, before [Combine].
type Record struct {
	Point
	Replica int

	rule rule
	// namesakes is how many sums, or means, of this name the call had. Replicas that differ in it
	// would pair one's first with another's second.
	namesakes int
}

// AppendBinary appends r as it travels between processes. The caller keeps track of the length.
func (r Record) AppendBinary(b []byte) ([]byte, error) {
	if err := r.Validate(); err != nil {
		return b, err
	}
	if r.Replica < 0 || r.Replica > math.MaxInt32 {
		return b, fmt.Errorf("summary %s: there is no replica %d", r.Tag, r.Replica)
	}
	b = binary.AppendUvarint(b, uint64(r.rule))
	b = binary.AppendUvarint(b, uint64(r.namesakes))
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
	in := fieldReader{rest: data}
	var record Record
	record.rule = rule(in.number(uint64(ruleCount - 1)))
	record.namesakes = int(in.number(math.MaxInt32))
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
	if err := record.rule.check(record.Tag, record.Value.Kind()); err != nil {
		return err
	}
	*r = record
	return nil
}
