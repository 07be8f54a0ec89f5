package store

import (
	"encoding/binary"
	"time"
)

// Event is something that happened to a run, such as a worker joining. Events are history: rewinding
// keeps them, and they are no part of the result.
type Event struct {
	Time   time.Time `json:"time"`
	Kind   string    `json:"kind"`
	Step   int64     `json:"step"`
	Worker string    `json:"worker,omitempty"`
	PID    int       `json:"pid,omitempty"`
	Detail string    `json:"detail,omitempty"`
}

func eventKey(index int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(index)) }

// readEvents returns at most limit events, from the one at index from.
func (t tables) readEvents(from, limit int64) ([]Event, error) {
	m, err := t.readManifest()
	if err != nil {
		return nil, err
	}
	var events []Event
	for index := from; index < min(from+limit, m.Events); index++ {
		var event Event
		if err := t.events.getJSON(eventKey(index), &event); err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}
