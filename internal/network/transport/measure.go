package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
)

const (
	// The round trip is the least of maxPings, or of as many as fit into pingTime.
	minPings, maxPings = 2, 8
	pingTime           = 100 * time.Millisecond

	// A probe writes for probeTime, or for probeRoundTrips if TCP needs those to get up to speed. The last echo takes as long again at most.
	probeTime       = 40 * time.Millisecond
	probeRoundTrips = 10
	// It writes minProbeBytes in any case, as a shaper lets a burst through at any speed.
	shaperBurst   = 256 << 10
	minProbeBytes = 5 * shaperBurst / 2
	// It is cut off after maxProbeTime more, and what has come back by then must do.
	maxProbeTime = time.Second
	// It is ahead of its echo by what has come back, or by firstWindow. So little is left to drain when it stops.
	firstWindow = 128 << 10
)

func echoBack(conn io.ReadWriter) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, wire.PieceBytes)) // the other end reports a failure
}

// Measure times the echo of up to maxBytes on a stream that was opened for that, and closes the stream.
func (s *Stream) Measure(maxBytes int) (link protocol.Link, err error) {
	defer s.Close()
	cutOff := time.AfterFunc(connectTimeout, func() { s.cancel(errNoAnswer) })
	defer cutOff.Stop()
	if link.RoundTrip, err = s.ping(); err == nil {
		writeTime := max(probeTime, probeRoundTrips*link.RoundTrip)
		cutOff.Reset(writeTime + maxProbeTime)
		link.Rate, err = s.probe(max(maxBytes, 1), writeTime)
	}
	if err != nil {
		return protocol.Link{}, cmp.Or(context.Cause(s.ctx), err)
	}
	link.SameHost = s.sameHost
	return link, nil
}

func (s *Stream) ping() (time.Duration, error) {
	var trips []time.Duration
	for began, one := time.Now(), []byte{0}; len(trips) < minPings || len(trips) < maxPings && time.Since(began) < pingTime; {
		sent := time.Now()
		if _, err := s.Write(one); err != nil {
			return 0, err
		}
		if _, err := io.ReadFull(s, one); err != nil {
			return 0, err
		}
		trips = append(trips, time.Since(sent))
	}
	return slices.Min(trips), nil
}

// An echoSample says that so many bytes had come back after so long.
type echoSample struct {
	after time.Duration
	bytes int
}

// probe returns the rate of the echo, in bytes a second.
func (s *Stream) probe(maxBytes int, writeTime time.Duration) (float64, error) {
	var allowed atomic.Int64 // bytes that the writer is to have written
	raised := make(chan struct{}, 1)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(raised)
	writer.Go(func() { s.writeZeros(&allowed, raised) })

	began, buffer, samples := time.Now(), make([]byte, wire.PieceBytes), []echoSample{{}}
	for last := samples[0]; ; samples = append(samples, last) {
		limit := min(last.bytes+max(last.bytes, firstWindow), maxBytes)
		if last.after > writeTime {
			limit = min(limit, minProbeBytes)
		}
		if int64(limit) > allowed.Load() {
			allowed.Store(int64(limit))
			select {
			case raised <- struct{}{}:
			default:
			}
		}
		if int64(last.bytes) >= allowed.Load() {
			s.cancel(nil)
			return laterRate(samples), nil
		}
		n, err := s.Read(buffer)
		last = echoSample{time.Since(began), last.bytes + n}
		if err != nil && last.bytes > 0 && errors.Is(context.Cause(s.ctx), errNoAnswer) {
			return laterRate(append(samples, last)), nil // the wait for the rest counts
		} else if err != nil {
			s.cancel(err)
			return 0, err
		}
	}
}

func (s *Stream) writeZeros(allowed *atomic.Int64, raised <-chan struct{}) {
	zeros, written := make([]byte, wire.PieceBytes), int64(0)
	for range raised {
		for written < allowed.Load() {
			n, err := s.Write(zeros[:min(int64(len(zeros)), allowed.Load()-written)])
			if written += int64(n); err != nil {
				return // the reader fails too
			}
		}
	}
}

// laterRate leaves out the first half of the bytes, which a shaper's burst hastens and TCP's slow start delays.
// If either end has paused just before the middle, a new burst follows. So it also tries the starts from a quarter on, and takes the slowest.
func laterRate(samples []echoSample) float64 {
	last, rate := samples[len(samples)-1], math.Inf(1)
	for i, from := range samples[:len(samples)-1] {
		isMiddle := from.bytes >= last.bytes/2 || samples[i+1].after == last.after
		if isMiddle || from.bytes >= max(last.bytes/4, shaperBurst) {
			rate = min(rate, float64(last.bytes-from.bytes)/max(last.after-from.after, time.Microsecond).Seconds())
		}
		if isMiddle {
			break
		}
	}
	return rate
}
