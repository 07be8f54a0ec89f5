package store

import (
	"bytes"
	"encoding/json"

	"github.com/lockstep/lockstep/internal/runfolder"
)

func init() {
	runfolder.MirrorOf = func(writer any) runfolder.Mirror { return mirror{writer.(*Writer)} }
	runfolder.CheckNew = func(dir string) error {
		_, err := checkFolder(dir)
		return inRun(dir, err)
	}
	runfolder.OpenMirror = func(dir, id string, encoded []byte) (any, error) {
		var job Job
		if err := json.Unmarshal(encoded, &job); err != nil {
			return nil, err
		}
		return openAs(realDisk, dir, header{id, job})
	}
}

// mirror keeps the methods of a [runfolder.Mirror] out of the Writer's public API.
type mirror struct{ w *Writer }

func (m mirror) Extent() runfolder.Extent {
	m.w.mu.Lock()
	defer m.w.mu.Unlock()
	newest, _ := m.w.manifest.newest()
	return runfolder.Extent{Step: max(m.w.storedStep, newest.Step), Checkpoint: newest.Step, Rewinds: m.w.rewinds}
}

func (m mirror) Events(from int64) (events [][]byte, more bool, err error) {
	count := m.w.committed().Events
	end := min(from+eventPageSize, count)
	err = m.w.db.view(func(t tables) error {
		for index := from; index < end; index++ {
			event, err := t.events.get(eventKey(index))
			if err != nil {
				return err
			}
			events = append(events, bytes.Clone(event))
		}
		return nil
	})
	return events, end < count, inRun(m.w.dir, err)
}

func (m mirror) SetEvents(from int64, events [][]byte, more bool) error {
	end := from + int64(len(events))
	if err := m.w.flush(nil); err != nil || len(events) == 0 && (more || end == m.w.committed().Events) {
		return inRun(m.w.dir, err)
	}
	return inRun(m.w.dir, m.w.flush(func(t tables, stored *manifest) error {
		for i, event := range events {
			if err := t.events.put(eventKey(from+int64(i)), event); err != nil {
				return err
			}
		}
		for stored.Events = max(stored.Events, end); !more && stored.Events > end; stored.Events-- {
			if err := t.events.bucket.Delete(eventKey(stored.Events - 1)); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (m mirror) SetJob(encoded []byte) error {
	var job Job
	if err := json.Unmarshal(encoded, &job); err != nil {
		return err
	}
	return inRun(m.w.dir, m.w.flush(func(t tables, _ *manifest) error {
		run, err := t.readDescription()
		if err == nil {
			err = run.accepts(job)
		}
		if err != nil {
			return err
		}
		m.w.mu.Lock()
		defer m.w.mu.Unlock()
		m.w.header.Job = job
		return t.meta.putJSON(headerKey, m.w.header)
	}))
}
