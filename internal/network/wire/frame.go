package wire

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// A Frame is a message, in CBOR. Both sides have the same protocol.Version, so the Go types are the only schema.
type Frame struct {
	Stamp   protocol.Stamp
	Kind    string // the name of the body's type
	Body    cbor.RawMessage
	Tensors []Header
}

// A Header describes a tensor, which is row-major and little-endian.
type Header struct {
	Name  string
	DType tensor.DType
	Dims  []int
	Data  []byte // empty where the bytes follow in chunks
}

// These fail only on invalid options. The encoder keeps the bits of a NaN among the metrics.
var (
	encoder, _ = cbor.EncOptions{NaNConvert: cbor.NaNConvertNone}.EncMode()
	decoder, _ = cbor.DecOptions{MaxArrayElements: maxElements, MaxMapPairs: maxElements}.DecMode()
)

// Encode returns the protobuf form of a message, with headers in place of its payload. A nil body makes a heartbeat.
func Encode(m protocol.Message, tensors []Header) (*pb.Message, error) {
	switch b := m.Body.(type) {
	case nil:
		return &pb.Message{}, nil
	case protocol.Hello:
		return &pb.Message{Hello: &pb.Hello{
			Protocol: b.Protocol, Arithmetic: b.Arithmetic, Coordinator: b.Coordinator, Name: b.Name, Kernel: b.Kernel,
			Pid: int64(b.PID), Threads: int64(b.Threads), GossipAddress: b.GossipAddress, PeerAddress: b.PeerAddress, Term: b.Term, Watches: b.Watches,
		}}, nil
	case protocol.Farewell:
		return &pb.Message{Farewell: &pb.Farewell{Cause: int32(b.Cause), Reason: b.Reason}}, nil
	}
	body, bodyErr := encoder.Marshal(m.Body)
	frame, err := encoder.Marshal(Frame{Stamp: m.Stamp, Kind: kindOf(m.Body), Body: body, Tensors: tensors})
	return &pb.Message{Frame: frame}, cmp.Or(bodyErr, err)
}

// Decode is the inverse of Encode.
func Decode(encoded *pb.Message) (m protocol.Message, tensors []Header, err error) {
	if b := encoded.GetHello(); b != nil {
		m.Body = protocol.Hello{
			Protocol: b.GetProtocol(), Arithmetic: b.GetArithmetic(), Coordinator: b.GetCoordinator(), Name: b.GetName(), Kernel: b.GetKernel(),
			PID: int(b.GetPid()), Threads: int(b.GetThreads()), GossipAddress: b.GetGossipAddress(), PeerAddress: b.GetPeerAddress(),
			Term: b.GetTerm(), Watches: b.GetWatches(),
		}
	} else if b := encoded.GetFarewell(); b != nil {
		m.Body = protocol.Farewell{Cause: protocol.FarewellCause(b.GetCause()), Reason: b.GetReason()}
	}
	if len(encoded.GetFrame()) == 0 {
		return m, nil, nil
	}
	var frame Frame
	if err := decoder.Unmarshal(encoded.GetFrame(), &frame); err != nil {
		return m, nil, err
	}
	kind := slices.IndexFunc(protocol.Bodies, func(body protocol.Body) bool { return kindOf(body) == frame.Kind })
	if kind < 0 {
		return m, nil, fmt.Errorf("no message is called %.40q", frame.Kind)
	}
	body := reflect.New(reflect.TypeOf(protocol.Bodies[kind]))
	m.Stamp, err = frame.Stamp, decoder.Unmarshal(frame.Body, body.Interface())
	m.Body, _ = body.Elem().Interface().(protocol.Body)
	return m, frame.Tensors, err
}

func kindOf(body protocol.Body) string { return reflect.TypeOf(body).Name() }
