package protocol

import "time"

// A Link is what a worker has measured of its way to another process.
type Link struct {
	RoundTrip time.Duration
	Rate      float64 // bytes a second, in both directions at once
	SameHost  bool    // the connection has not left the machine
}

// The messages with which links are measured. A worker answers in the background, whatever else it is doing.
type (
	// MeasureLink orders a worker to have up to so many bytes echoed, and to time that.
	MeasureLink struct {
		Peer  string // an address, or empty for the coordinator
		Bytes int
	}
	// LinkMeasured answers MeasureLink.
	LinkMeasured struct {
		Link    Link
		Failure string // why there is no link
	}
)

func (MeasureLink) body()  {}
func (LinkMeasured) body() {}
