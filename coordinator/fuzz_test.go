package coordinator

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep/lockstep/internal/checkpointfile"
	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// The kinds of message in a run of one step, in order.
const (
	atHello uint8 = iota
	atReady
	atLoaded
	atAudited
	atOutput
	atPartial
	atApplied
	atState
	// These stand in for atPartial in an all-reduce.
	atComputed
	atReduced
	atTrouble
	nowhere
)

// lie is how two mock workers depart from an honest run.
type lie struct {
	at      uint8
	patches [2][]byte // for each worker: a message, which is merged into the honest one
	// extra, unless 0, sends the patch so many times as a message of its own, before the honest one.
	extra uint8
	path  path
	// upload, unless it is empty, takes the place of the state's file.
	upload []byte
}

// path is the way that the step's total takes.
type path uint8

const (
	throughCoordinator path = iota
	allReduce
	fallback // an all-reduce, until the second worker reports trouble
	paths
)

func (l lie) stateBytes() int {
	if l.path == throughCoordinator {
		return 0
	}
	return 1 << 20
}

// mocks are two workers. From the lie on they wait for no answer, as none need come.
type mocks struct {
	lie
	client      pb.CoordinatorClient
	streams     [2]pb.Coordinator_AttachClient
	incarnation uint64
	lied        bool
	sent        int
}

func (m *mocks) say(t *testing.T, worker int, at uint8, round int64, body protocol.Body, tensors ...wire.Header) {
	t.Helper()
	send := func(message *pb.Message) {
		m.sent += proto.Size(message)
		_ = m.streams[worker].Send(message) // the coordinator may have hung up
	}
	message, err := wire.Encode(protocol.Message{Stamp: protocol.Stamp{Incarnation: m.incarnation, Round: round}, Body: body}, tensors)
	require.NoError(t, err)
	if patch := (&pb.Message{}); at == m.at && len(m.patches[worker]) > 0 && proto.Unmarshal(m.patches[worker], patch) == nil {
		m.lied = true
		for range m.extra {
			send(patch)
		}
		if m.extra == 0 {
			patch.Frame = mergeFrames(message.GetFrame(), patch.GetFrame())
			proto.Merge(message, patch)
		}
	}
	send(message)
}

// mergeFrames keeps the honest stamp and tensors, and the honest fields that the patch lacks. A patch that is no frame stays as it is.
func mergeFrames(honest, patch []byte) []byte {
	var frame, over wire.Frame
	if cbor.Unmarshal(honest, &frame) != nil || cbor.Unmarshal(patch, &over) != nil {
		return patch
	}
	fields := map[string]cbor.RawMessage{}
	_, _ = cbor.Unmarshal(frame.Body, &fields), cbor.Unmarshal(over.Body, &fields) // a patch may have no body
	frame.Kind, frame.Tensors = cmp.Or(over.Kind, frame.Kind), append(frame.Tensors, over.Tensors...)
	frame.Body, _ = cbor.Marshal(fields)
	merged, _ := cbor.Marshal(frame) // both are made of what has just been read
	return merged
}

func await[Body protocol.Body](t *testing.T, m *mocks, worker int) (stamp protocol.Stamp, body Body) {
	t.Helper()
	for !m.lied {
		encoded, err := m.streams[worker].Recv()
		require.NoError(t, err)
		message, _, err := wire.Decode(encoded)
		require.NoError(t, err)
		if body, is := message.Body.(Body); is {
			return message.Stamp, body
		}
	}
	return stamp, body
}

func (m *mocks) work(t *testing.T, coordinator string) {
	t.Helper()
	for w := range m.streams {
		m.say(t, w, atHello, 0, protocol.Hello{Protocol: protocol.Version, Arithmetic: kernel.ArithmeticVersion, Coordinator: coordinator, Name: "mock"})
		m.say(t, w, atReady, 0, protocol.Ready{StateBytes: m.stateBytes(), Local: true})
	}
	var nodes [2]tree.Range
	for w := range m.streams {
		if stamp, assign := await[protocol.Assign](t, m, w); len(assign.Nodes) > 0 {
			m.incarnation, nodes[w] = stamp.Incarnation, assign.Nodes[0]
		}
	}
	for w, node := range nodes {
		m.say(t, w, atLoaded, 0, protocol.Loaded{})
		m.say(t, w, atAudited, 1, protocol.Audited{Step: 1})
		m.say(t, w, atOutput, 1, protocol.Output{Replica: node.From}, one("out"))
	}
	m.handOver(t, nodes)
	for w := range m.streams {
		await[protocol.Commit](t, m, w)
		m.say(t, w, atApplied, 1, protocol.Applied{Step: 1, EndsStep: true, Last: true})
	}
	for w := range m.streams {
		_, request := await[protocol.RequestState](t, m, w)
		m.say(t, w, atState, 1, protocol.State{Step: 1, Upload: request.Upload, Digest: protocol.Digest{checkpointfile.Hash("w", mockState["w"])}})
		if request.Upload != 0 {
			m.sendState(t, request.Upload)
		}
	}
	if !m.lied {
		await[protocol.Farewell](t, m, 0)
	}
	for _, stream := range m.streams {
		require.NoError(t, stream.CloseSend())
	}
	for _, stream := range m.streams {
		for stream.RecvMsg(&pb.Message{}) == nil {
		}
	}
}

var mockState = map[string]tensor.Tensor{"w": tensor.Scalar(int32(1))}

func fileOfStep(tb testing.TB, step int64) []byte {
	tb.Helper()
	var file bytes.Buffer
	require.NoError(tb, checkpointfile.Write(&file, step, mockState, nil))
	return file.Bytes()
}

func (m *mocks) sendState(t *testing.T, id protocol.CopyID) {
	t.Helper()
	call, err := m.client.Open(t.Context())
	require.NoError(t, err)
	stream, file := wire.AsBytes(call), fileOfStep(t, 1)
	if len(m.upload) > 0 {
		file = m.upload
	}
	m.sent += len(file)
	// The coordinator may have hung up.
	_ = wire.WriteOpening(stream, wire.Opening{Purpose: wire.SendCopy, Copy: id})
	_, _ = stream.Write(file)
	_ = call.CloseSend()
	_, _ = io.Copy(io.Discard, stream)
	if _, err := checkpointfile.Copy(io.Discard, bytes.NewReader(file)); err != nil { // otherwise the run ends, one way or the other
		m.lied = true
	}
}

func (m *mocks) handOver(t *testing.T, nodes [2]tree.Range) {
	t.Helper()
	for w := range nodes {
		switch {
		case m.path == throughCoordinator:
		case m.path == fallback && w == 1:
			m.say(t, w, atTrouble, 1, protocol.AllReduceFailed{Reason: "no route"})
		default:
			m.say(t, w, atComputed, 1, protocol.Computed{})
			m.say(t, w, atReduced, 1, protocol.Reduced{Bytes: m.stateBytes()})
		}
	}
	if m.path == allReduce {
		return
	}
	for w, node := range nodes {
		if m.path == fallback {
			await[protocol.Fallback](t, m, w)
		}
		m.say(t, w, atPartial, 1, protocol.Partial{Node: node}, one("+x"))
	}
}

func one(name string) wire.Header {
	return wire.Header{Name: name, DType: tensor.Int32, Dims: []int{1}, Data: []byte{1, 0, 0, 0}}
}

// tell runs a real coordinator against the lie. It must end, within its bound on memory, and leave a run that opens.
func tell(t *testing.T, l lie) error {
	t.Helper()
	config := Config{
		Dir: t.TempDir(), Job: store.Job{Program: "mock", Replicas: 2, Steps: 1}, MinWorkers: 2,
		OnOutput: func(o Output) error { assert.True(t, o.Tensor.Valid()); return nil },
	}
	c, err := Open(config)
	require.NoError(t, err)
	conn, err := transport.NewGRPCClient(c.listener.Addr().String(), transport.Credentials{}, nil)
	require.NoError(t, err)
	defer func() { assert.NoError(t, conn.Close()) }()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	ended := make(chan error, 1)
	go func() { _, err := c.Run(t.Context()); ended <- err }()
	m := &mocks{lie: l, client: pb.NewCoordinatorClient(conn)}
	for w := range m.streams {
		m.streams[w], err = m.client.Attach(t.Context())
		require.NoError(t, err)
	}
	m.work(t, c.member.Name())
	c.Interrupt()
	outcome := <-ended
	runtime.ReadMemStats(&after)
	// Each stream has its bound, and a third share covers the idle coordinator and the mocks themselves.
	require.LessOrEqual(t, after.TotalAlloc-before.TotalAlloc, wire.AllocationBound(m.sent)+2*wire.AllocationBound(0))

	run, err := store.Open(config.Dir, config.Job)
	require.NoError(t, err)
	defer func() { assert.NoError(t, run.Close()) }()
	checkpoint, _, err := run.LoadCheckpoint()
	require.NoError(t, err)
	require.Contains(t, []int64{0, 1}, checkpoint.Step)
	require.Less(t, len(strings.Join(run.Members(), "")), 1000)
	return outcome
}

type knownLie struct {
	lie
	want string // in the run's error, where the lie must end it
}

func knownLies(tb testing.TB) map[string]knownLie {
	tb.Helper()
	type fields = map[string]any
	patch := func(at uint8, want string, m *pb.Message) knownLie {
		data, err := proto.Marshal(m)
		require.NoError(tb, err)
		return knownLie{lie{at: at, patches: [2][]byte{data, data}}, want}
	}
	both := func(at uint8, want, kind string, body fields, tensors ...wire.Header) knownLie {
		frame, err := cbor.Marshal(fields{"Kind": kind, "Body": body, "Tensors": tensors})
		require.NoError(tb, err)
		return patch(at, want, &pb.Message{Frame: frame})
	}
	partial := func(want string, tensors ...wire.Header) knownLie {
		return both(atPartial, want, "", fields{}, tensors...)
	}
	state := func(want string, body fields) knownLie { return both(atState, want, "", body) }
	reduced := func(at uint8, size int) knownLie { return both(at, "", "Reduced", fields{"Bytes": size}) }
	trouble := func(at uint8) knownLie {
		return both(at, "", "AllReduceFailed", fields{"Reason": strings.Repeat("\x1b", 2000)})
	}
	lengths := func(pairs ...int64) wire.Header {
		x, err := tensor.FromSlice(pairs)
		require.NoError(tb, err)
		return wire.Header{Name: "#rows", DType: tensor.Int64, Dims: []int{len(pairs) / 2, 2}, Data: x.Bytes()}
	}
	record, err := summary.Record{Point: summary.Point{Tag: "a", Step: math.MaxInt64, Collections: []string{"default"}, Value: summary.ScalarValue(1)}}.AppendBinary(nil)
	require.NoError(tb, err)
	summaries := wire.Header{DType: tensor.Uint8, Dims: []int{len(record) + 1}, Data: append([]byte{byte(len(record))}, record...)}
	early := both(atHello, "", "Partial", fields{})
	early.extra = 3
	unready := early
	unready.at = atReady
	on := func(p path, known knownLie) knownLie {
		known.path = p
		return known
	}
	return map[string]knownLie{
		"huge state":           both(atReady, "", "", fields{"StateBytes": math.MaxInt64}),
		"no all-reduce":        reduced(atPartial, 1),
		"huge total":           on(allReduce, reduced(atReduced, math.MaxInt64)),
		"negative total":       on(allReduce, reduced(atComputed, -1)),
		"reduced summary":      on(allReduce, both(atReduced, "", "", fields{}, summaries)),
		"total and trouble":    on(allReduce, trouble(atComputed)),
		"long trouble":         on(fallback, trouble(atTrouble)),
		"total after fallback": on(fallback, reduced(atPartial, 1)),
		"an order":             on(allReduce, both(atComputed, "", "Assign", fields{"Rank": -1})),
		"unknown kind":         both(atPartial, "", "Shrug", fields{}),
		"wrong type":           both(atPartial, "", "", fields{"Node": "all"}),
		"before Hello":         early,
		"before Ready":         unready,
		"long address":         patch(atHello, "", &pb.Message{Hello: &pb.Hello{GossipAddress: strings.Repeat(" ", 2000)}}),
		"last at once":         both(atLoaded, "", "", fields{"Last": true}),
		"digest":               both(atAudited, "", "", fields{"Digest": protocol.Digest{{}}}),
		"huge replica":         both(atOutput, "", "", fields{"Replica": math.MaxInt64}),
		"negative node":        both(atPartial, "", "", fields{"Node": tree.Range{From: -1}}),
		"short key":            partial("step 1", one("+")),
		"unknown operation":    partial("step 1", one("?y")),
		"no lengths":           partial("step 1", one(",rows")),
		"no rows":              partial("step 1", lengths(0, 1)),
		"lying lengths":        partial("step 1", one(",rows"), lengths(0, 5)),
		"wrapping lengths":     partial("step 1", one(",rows"), lengths(0, math.MaxInt64, 1, 2, 1, math.MaxInt64, 0, 1)),
		"endless rows":         partial("", wire.Header{Name: ",rows", DType: tensor.Uint8, Dims: []int{math.MaxInt64, 0}}),
		"many empty rows":      partial("", wire.Header{Name: ",rows", DType: tensor.Float32, Dims: []int{1 << 40, 0}}),
		"header alone":         partial("", wire.Header{Name: "+y", DType: tensor.Uint8, Dims: []int{8 << 20}}),
		"summary's step":       both(atApplied, "step 1", "", fields{}, summaries),
		"applied step":         both(atApplied, "step 1", "", fields{"Step": -7}),
		"state's step":         state("", fields{"Step": math.MaxInt64}),
		"upload's step":        {lie{at: nowhere, upload: fileOfStep(tb, math.MaxInt64)}, "step 1"},
		"cut upload":           {lie{at: nowhere, upload: fileOfStep(tb, 1)[:20]}, ""},
		"huge upload":          {lie{at: nowhere, upload: bytes.Repeat([]byte{0x7f}, 8)}, ""},
		"another upload":       state("", fields{"Upload": 2}),
		"metric":               state("", fields{"Metrics": map[string]float64{"": math.NaN()}}),
	}
}

func TestHonestMocksFinishTheRun(t *testing.T) {
	for p := range paths {
		require.NoError(t, tell(t, lie{at: nowhere, path: p}))
	}
}

func TestLiesThatWouldSpoilTheResultEndTheRun(t *testing.T) {
	for name, known := range knownLies(t) {
		if known.want != "" {
			t.Run(name, func(t *testing.T) { require.ErrorContains(t, tell(t, known.lie), known.want) })
		}
	}
}

func FuzzWorkers(f *testing.F) {
	for _, known := range knownLies(f) {
		f.Add(known.at, known.extra, uint8(known.path), known.patches[0], known.patches[1], known.upload)
	}
	f.Fuzz(func(t *testing.T, at, extra, way uint8, first, second, upload []byte) {
		err := tell(t, lie{at: at % (nowhere + 1), extra: extra, path: path(way) % paths, patches: [2][]byte{bytes.Clone(first), bytes.Clone(second)}, upload: upload})
		require.NotErrorIs(t, err, store.ErrCorrupt)
	})
}
