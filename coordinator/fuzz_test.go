package coordinator

import (
	"bytes"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep/lockstep/internal/compute/kernel"
	"github.com/lockstep/lockstep/internal/network/transport"
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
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
	patches [2][]byte // for each worker: appended to its message, which protobuf takes as a merge
	// extra, unless 0, sends the patch so many times as a message of its own, before the honest one.
	extra uint8
	path  path
}

// path is the way that the step's total takes.
type path uint8

const (
	throughCoordinator path = iota
	allReduce
	fallback // an all-reduce, until the second worker reports trouble
	paths
)

func (l lie) stateBytes() int64 {
	if l.path == throughCoordinator {
		return 0
	}
	return 1 << 20
}

// mocks are two workers. From the lie on they wait for no answer, as none need come.
type mocks struct {
	lie
	streams     [2]pb.Coordinator_AttachClient
	incarnation uint64
	lied        bool
	sent        int
}

func (m *mocks) say(worker int, at uint8, round int64, message *pb.Message) {
	send := func(message *pb.Message) {
		message.Incarnation, message.Round = m.incarnation, round
		m.sent += proto.Size(message)
		_ = m.streams[worker].Send(message) // the coordinator may have hung up
	}
	if patch := m.patches[worker]; at == m.at && len(patch) > 0 {
		m.lied = true
		for range m.extra {
			alone := &pb.Message{}
			alone.ProtoReflect().SetUnknown(patch)
			send(alone)
		}
		if m.extra == 0 {
			message.ProtoReflect().SetUnknown(patch)
		}
	}
	send(message)
}

func await[Body any](t *testing.T, m *mocks, worker int) *pb.Message {
	t.Helper()
	for !m.lied {
		message, err := m.streams[worker].Recv()
		require.NoError(t, err)
		if _, is := message.GetBody().(Body); is {
			return message
		}
	}
	return nil
}

func (m *mocks) work(t *testing.T, coordinator string) {
	t.Helper()
	for w := range m.streams {
		hello := &pb.Hello{Protocol: protocol.Version, Arithmetic: kernel.ArithmeticVersion, Coordinator: coordinator, Name: "mock"}
		m.say(w, atHello, 0, &pb.Message{Body: &pb.Message_Hello{Hello: hello}})
		m.say(w, atReady, 0, &pb.Message{Body: &pb.Message_Ready{Ready: &pb.Ready{StateBytes: m.stateBytes()}}})
	}
	var nodes [2]*pb.Node
	for w := range m.streams {
		if assign := await[*pb.Message_Assign](t, m, w); assign != nil {
			m.incarnation, nodes[w] = assign.GetIncarnation(), assign.GetAssign().GetNodes()[0]
		}
	}
	for w, node := range nodes {
		m.say(w, atLoaded, 0, &pb.Message{Body: &pb.Message_Loaded{Loaded: &pb.Loaded{}}})
		m.say(w, atAudited, 1, &pb.Message{Body: &pb.Message_Audited{Audited: &pb.Audited{Step: 1}}})
		m.say(w, atOutput, 1, &pb.Message{Tensors: ones("out"), Body: &pb.Message_Output{Output: &pb.Output{Replica: node.GetFrom()}}})
	}
	m.handOver(t, nodes)
	for w := range m.streams {
		await[*pb.Message_Commit](t, m, w)
		m.say(w, atApplied, 1, &pb.Message{Body: &pb.Message_Applied{Applied: &pb.Applied{Step: 1, EndsStep: true, Last: true}}})
		await[*pb.Message_RequestState](t, m, w)
	}
	for w := range m.streams {
		m.say(w, atState, 1, &pb.Message{Tensors: ones("w"), Body: &pb.Message_State{State: &pb.State{Step: 1, Uploaded: w == 0}}})
	}
	for _, stream := range m.streams {
		require.NoError(t, stream.CloseSend())
	}
	for _, stream := range m.streams {
		for stream.RecvMsg(&pb.Message{}) == nil {
		}
	}
}

func (m *mocks) handOver(t *testing.T, nodes [2]*pb.Node) {
	t.Helper()
	for w := range nodes {
		switch {
		case m.path == throughCoordinator:
		case m.path == fallback && w == 1:
			m.say(w, atTrouble, 1, &pb.Message{Body: &pb.Message_AllReduceFailed{AllReduceFailed: &pb.Failed{Reason: "no route"}}})
		default:
			m.say(w, atComputed, 1, &pb.Message{Body: &pb.Message_Computed{Computed: &pb.Empty{}}})
			m.say(w, atReduced, 1, &pb.Message{Body: &pb.Message_Reduced{Reduced: &pb.Reduced{Bytes: m.stateBytes()}}})
		}
	}
	if m.path == allReduce {
		return
	}
	for w, node := range nodes {
		if m.path == fallback {
			await[*pb.Message_Fallback](t, m, w)
		}
		m.say(w, atPartial, 1, &pb.Message{Tensors: ones("+x"), Body: &pb.Message_Partial{Partial: &pb.Partial{Node: node}}})
	}
}

func ones(name string) []*pb.Tensor {
	return []*pb.Tensor{{Name: name, Dtype: "int32", Dims: []int64{1}, Data: []byte{1, 0, 0, 0}}}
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
	m := &mocks{lie: l}
	for w := range m.streams {
		m.streams[w], err = pb.NewCoordinatorClient(conn).Attach(t.Context())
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
	both := func(at uint8, want string, m *pb.Message) knownLie {
		patch, err := proto.Marshal(m)
		require.NoError(tb, err)
		return knownLie{lie{at: at, patches: [2][]byte{patch, patch}}, want}
	}
	partial := func(want string, tensors ...*pb.Tensor) knownLie {
		return both(atPartial, want, &pb.Message{Tensors: tensors})
	}
	state := func(want string, s *pb.State) knownLie {
		return both(atState, want, &pb.Message{Body: &pb.Message_State{State: s}})
	}
	lengths := func(pairs ...int64) *pb.Tensor {
		x, err := tensor.FromSlice(pairs)
		require.NoError(tb, err)
		return &pb.Tensor{Name: "#rows", Dtype: "int64", Dims: []int64{int64(len(pairs) / 2), 2}, Data: x.Bytes()}
	}
	record, err := summary.Record{Point: summary.Point{Tag: "a", Step: math.MaxInt64, Collections: []string{"default"}, Value: summary.ScalarValue(1)}}.AppendBinary(nil)
	require.NoError(tb, err)
	record = append([]byte{byte(len(record))}, record...)
	early := both(atHello, "", &pb.Message{Body: &pb.Message_Partial{Partial: &pb.Partial{}}})
	early.extra = 3
	unready := early
	unready.at = atReady
	on := func(p path, known knownLie) knownLie {
		known.path = p
		return known
	}
	reduced := func(size int64) *pb.Message {
		return &pb.Message{Body: &pb.Message_Reduced{Reduced: &pb.Reduced{Bytes: size}}}
	}
	trouble := &pb.Message{Body: &pb.Message_AllReduceFailed{AllReduceFailed: &pb.Failed{Reason: strings.Repeat("\x1b", 2000)}}}
	return map[string]knownLie{
		"huge state":           both(atReady, "", &pb.Message{Body: &pb.Message_Ready{Ready: &pb.Ready{StateBytes: math.MaxInt64}}}),
		"no all-reduce":        both(atPartial, "", reduced(1)),
		"huge total":           on(allReduce, both(atReduced, "", reduced(math.MaxInt64))),
		"negative total":       on(allReduce, both(atComputed, "", reduced(-1))),
		"reduced summary":      on(allReduce, both(atReduced, "", &pb.Message{Tensors: []*pb.Tensor{{Dtype: "uint8", Dims: []int64{int64(len(record))}, Data: record}}})),
		"total and trouble":    on(allReduce, both(atComputed, "", trouble)),
		"long trouble":         on(fallback, both(atTrouble, "", trouble)),
		"total after fallback": on(fallback, both(atPartial, "", reduced(1))),
		"an order":             on(allReduce, both(atComputed, "", &pb.Message{Body: &pb.Message_Assign{Assign: &pb.Assign{Rank: -1}}})),
		"before Hello":         early,
		"before Ready":         unready,
		"long address":         both(atHello, "", &pb.Message{Body: &pb.Message_Hello{Hello: &pb.Hello{GossipAddress: strings.Repeat(" ", 2000)}}}),
		"last at once":         both(atLoaded, "", &pb.Message{Body: &pb.Message_Loaded{Loaded: &pb.Loaded{Last: true}}}),
		"digest":               both(atAudited, "", &pb.Message{Body: &pb.Message_Audited{Audited: &pb.Audited{Digest: []*pb.Hash{{}}}}}),
		"huge replica":         both(atOutput, "", &pb.Message{Body: &pb.Message_Output{Output: &pb.Output{Replica: math.MaxInt64}}}),
		"negative node":        both(atPartial, "", &pb.Message{Body: &pb.Message_Partial{Partial: &pb.Partial{Node: &pb.Node{From: -1}}}}),
		"short key":            partial("step 1", ones("+")...),
		"unknown operation":    partial("step 1", ones("?y")...),
		"no lengths":           partial("step 1", ones(",rows")...),
		"no rows":              partial("step 1", lengths(0, 1)),
		"lying lengths":        partial("step 1", ones(",rows")[0], lengths(0, 5)),
		"wrapping lengths":     partial("step 1", ones(",rows")[0], lengths(0, math.MaxInt64, 1, 2, 1, math.MaxInt64, 0, 1)),
		"endless rows":         partial("", &pb.Tensor{Name: ",rows", Dtype: "uint8", Dims: []int64{math.MaxInt64, 0}}),
		"many empty rows":      partial("", &pb.Tensor{Name: ",rows", Dtype: "float32", Dims: []int64{1 << 40, 0}}),
		"header alone":         partial("", &pb.Tensor{Name: "+y", Dtype: "uint8", Dims: []int64{8 << 20}}),
		"summary's step":       both(atApplied, "step 1", &pb.Message{Tensors: []*pb.Tensor{{Dtype: "uint8", Dims: []int64{int64(len(record))}, Data: record}}}),
		"applied step":         both(atApplied, "step 1", &pb.Message{Body: &pb.Message_Applied{Applied: &pb.Applied{Step: -7}}}),
		"state's step":         state("step 1", &pb.State{Step: math.MaxInt64}),
		"unknown weight":       state("step 1", &pb.State{Weights: []string{"missing"}}),
		"metric":               state("", &pb.State{Metrics: map[string]float64{"": math.NaN()}}),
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
		f.Add(known.at, known.extra, uint8(known.path), known.patches[0], known.patches[1])
	}
	f.Fuzz(func(t *testing.T, at, extra, way uint8, first, second []byte) {
		err := tell(t, lie{at: at % nowhere, extra: extra, path: path(way) % paths, patches: [2][]byte{bytes.Clone(first), bytes.Clone(second)}})
		require.NotErrorIs(t, err, store.ErrCorrupt)
	})
}
