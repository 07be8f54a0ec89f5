package mirror

import (
	"bufio"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/runfolder"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

const (
	// updateBytes is about the most memory that the points of an update take, unless one step's take more.
	updateBytes = 8 << 20
	// pointBytes is what a point takes besides its value.
	pointBytes = 128
	// maxRequestBytes is far above any request.
	maxRequestBytes = 4 << 10
)

// A Source answers standbys from a coordinator's folder. It is safe for concurrent use.
type Source struct {
	Writer  *store.Writer
	Reader  *store.Reader
	Inputs  *transport.Inputs
	Status  func() store.Status
	Outputs bool // as in [Run]

	final  atomic.Bool
	served atomic.Int64
}

// Finish says that the coordinator has stored all that it ever will.
func (s *Source) Finish() { s.final.Store(true) }

// Served grows for as long as any standby gets something new.
func (s *Source) Served() int64 { return s.served.Load() }

// Serve answers the requests on a stream, until that fails.
func (s *Source) Serve(stream io.ReadWriter) {
	requests, replies := bufio.NewScanner(stream), gob.NewEncoder(stream)
	requests.Buffer(nil, maxRequestBytes)
	for requests.Scan() {
		var r request
		if json.Unmarshal(requests.Bytes(), &r) != nil || s.answer(r, replies, stream) != nil {
			return
		}
	}
}

func (s *Source) answer(r request, replies *gob.Encoder, stream io.Writer) (err error) {
	var answer reply
	file := io.MultiReader()
	switch {
	case r.Protocol != protocol.Version:
		err = fmt.Errorf("the standby speaks protocol %d, and the leader %d; run the same release on both", r.Protocol, protocol.Version)
	case r.Subject == aboutRun:
		answer.Run, err = s.describe()
	case r.Subject == aboutUpdate:
		answer.Update, err = s.update(max(r.Step, 0), max(r.Events, 0))
	case r.Subject == aboutInput:
		file, err = s.Inputs.Contents(r.SHA256)
	default:
		newest, found, openErr := checkpointfile.OfWriter(s.Writer).OpenNewest()
		if !found {
			err = cmp.Or(openErr, errors.New("it has no checkpoint"))
			break
		}
		defer func() { _ = newest.Close() }() // it was only read
		file = io.NewSectionReader(newest, 0, newest.Size)
	}
	if err != nil {
		return replies.Encode(reply{Refusal: wire.Reason(err)})
	}
	if err := replies.Encode(answer); err != nil {
		return err
	}
	_, err = io.Copy(countingWriter{stream, &s.served}, file)
	return err
}

type countingWriter struct {
	io.Writer
	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(1)
	return w.Writer.Write(p)
}

func (s *Source) describe() (Run, error) {
	run, err := s.Reader.Describe()
	if err != nil {
		return Run{}, err
	}
	job, err := json.Marshal(run.Job)
	return Run{ID: run.ID, Job: job, Outputs: s.Outputs}, err
}

// update never takes a step back. After a rollback the leader comes to the same points again, so the standby keeps its own.
func (s *Source) update(step, events int64) (u update, err error) {
	u = update{Final: s.final.Load(), Members: s.Writer.Members(), Status: s.Status()}
	folder := runfolder.MirrorOf(s.Writer)
	extent := folder.Extent()
	if result, finished := s.Writer.Result(); finished {
		u.Result = &result
	}
	u.Step, u.Points, err = s.points(step, max(step, extent.Step))
	if u.Checkpoint, u.MorePoints = extent.Checkpoint, u.Step < extent.Step; folder.Extent().Rewinds != extent.Rewinds {
		return s.update(step, events)
	} else if err != nil {
		return u, err
	}
	u.Events, u.MoreEvents, err = folder.Events(events)
	s.served.Add(int64(len(u.Points) + len(u.Events)))
	return u, err
}

// points returns all the points after a step, up to the last or to an earlier step where they would be too many.
func (s *Source) points(after, last int64) (upTo int64, points []summary.Point, err error) {
	if after == last {
		return last, nil, nil
	}
	tags, err := s.Reader.Tags()
	if err != nil {
		return 0, nil, err
	}
	tags = slices.DeleteFunc(tags, func(tag store.Tag) bool { return tag.LastStep <= after })
	var value []byte
	for _, tag := range tags {
		room := updateBytes / len(tags)
		for point, err := range s.Reader.Points(tag.Name, after+1, last) {
			if err == nil {
				value, err = point.Value.AppendBinary(value[:0])
			}
			if err != nil {
				return 0, nil, err
			}
			points = append(points, point)
			if room -= pointBytes + len(value); room < 0 {
				last = point.Step
				break
			}
		}
	}
	return last, slices.DeleteFunc(points, func(p summary.Point) bool { return p.Step > last }), nil
}
