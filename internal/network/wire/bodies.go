package wire

import (
	"time"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// encodeBody puts a body into its protobuf form. A nil body makes a heartbeat.
func encodeBody(body protocol.Body) *pb.Message {
	m := &pb.Message{}
	switch b := body.(type) {
	case protocol.Hello:
		m.Body = &pb.Message_Hello{Hello: &pb.Hello{
			Protocol: b.Protocol, Arithmetic: b.Arithmetic, Coordinator: b.Coordinator, Name: b.Name, Kernel: b.Kernel,
			Pid: int64(b.PID), Threads: int64(b.Threads), GossipAddress: b.GossipAddress, PeerAddress: b.PeerAddress,
		}}
	case protocol.Welcome:
		m.Body = &pb.Message_Welcome{Welcome: &pb.Welcome{Job: b.Job, Replicas: int64(b.Replicas)}}
	case protocol.Ready:
		m.Body = &pb.Message_Ready{Ready: &pb.Ready{StateBytes: int64(b.StateBytes)}}
	case protocol.Spare:
		m.Body = &pb.Message_Spare{Spare: &pb.Empty{}}
	case protocol.Farewell:
		m.Body = &pb.Message_Farewell{Farewell: &pb.Farewell{Cause: int32(b.Cause), Reason: b.Reason}}
	case protocol.Assign:
		m.Body = &pb.Message_Assign{Assign: &pb.Assign{Nodes: convert(b.Nodes, encodeNode), AllReduce: b.AllReduce, SelfCommit: b.SelfCommit, Peers: b.Peers, Rank: int64(b.Rank)}}
	case protocol.Output:
		m.Body = &pb.Message_Output{Output: &pb.Output{Replica: int64(b.Replica)}}
	case protocol.Partial:
		m.Body = &pb.Message_Partial{Partial: &pb.Partial{Node: encodeNode(b.Node)}}
	case protocol.Computed:
		m.Body = &pb.Message_Computed{Computed: &pb.Empty{}}
	case protocol.Reduced:
		m.Body = &pb.Message_Reduced{Reduced: &pb.Reduced{Bytes: int64(b.Bytes)}}
	case protocol.Commit:
		m.Body = &pb.Message_Commit{Commit: &pb.Commit{AllReduced: b.AllReduced}}
	case protocol.Applied:
		m.Body = &pb.Message_Applied{Applied: &pb.Applied{
			Step: b.Step, EndsStep: b.EndsStep, Last: b.Last, Stopped: b.Stopped, Samples: b.Samples,
			ComputingNanos: int64(b.Computing), ApplyingNanos: int64(b.Applying),
		}}
	case protocol.Load:
		m.Body = &pb.Message_Load{Load: &pb.Load{Step: b.Step}}
	case protocol.Loaded:
		m.Body = &pb.Message_Loaded{Loaded: &pb.Loaded{Last: b.Last}}
	case protocol.RequestState:
		m.Body = &pb.Message_RequestState{RequestState: &pb.RequestState{Upload: b.Upload}}
	case protocol.State:
		m.Body = &pb.Message_State{State: &pb.State{Step: b.Step, Digest: convert(b.Digest, encodeHash), Uploaded: b.Uploaded, Weights: b.Weights, Metrics: b.Metrics}}
	case protocol.Audit:
		m.Body = &pb.Message_Audit{Audit: &pb.Audit{Replica: int64(b.Replica)}}
	case protocol.Audited:
		m.Body = &pb.Message_Audited{Audited: &pb.Audited{Step: b.Step, Digest: convert(b.Digest, encodeHash)}}
	case protocol.Progress:
		m.Body = &pb.Message_Progress{Progress: &pb.Empty{}}
	case protocol.AllReduceFailed:
		m.Body = &pb.Message_AllReduceFailed{AllReduceFailed: &pb.Failed{Reason: b.Reason}}
	case protocol.Fallback:
		m.Body = &pb.Message_Fallback{Fallback: &pb.Empty{}}
	case protocol.Probe:
		m.Body = &pb.Message_Probe{Probe: &pb.Empty{}}
	case protocol.Alive:
		m.Body = &pb.Message_Alive{Alive: &pb.Empty{}}
	case protocol.Failed:
		m.Body = &pb.Message_Failed{Failed: &pb.Failed{Reason: b.Reason}}
	}
	return m
}

// decodeBody is the inverse of encodeBody.
func decodeBody(m *pb.Message) protocol.Body {
	switch m.GetBody().(type) {
	case *pb.Message_Hello:
		b := m.GetHello()
		return protocol.Hello{
			Protocol: b.GetProtocol(), Arithmetic: b.GetArithmetic(), Coordinator: b.GetCoordinator(), Name: b.GetName(), Kernel: b.GetKernel(),
			PID: int(b.GetPid()), Threads: int(b.GetThreads()), GossipAddress: b.GetGossipAddress(), PeerAddress: b.GetPeerAddress(),
		}
	case *pb.Message_Welcome:
		return protocol.Welcome{Job: m.GetWelcome().GetJob(), Replicas: int(m.GetWelcome().GetReplicas())}
	case *pb.Message_Ready:
		return protocol.Ready{StateBytes: int(m.GetReady().GetStateBytes())}
	case *pb.Message_Spare:
		return protocol.Spare{}
	case *pb.Message_Farewell:
		return protocol.Farewell{Cause: protocol.FarewellCause(m.GetFarewell().GetCause()), Reason: m.GetFarewell().GetReason()}
	case *pb.Message_Assign:
		b := m.GetAssign()
		return protocol.Assign{Nodes: convert(b.GetNodes(), decodeNode), AllReduce: b.GetAllReduce(), SelfCommit: b.GetSelfCommit(), Peers: b.GetPeers(), Rank: int(b.GetRank())}
	case *pb.Message_Output:
		return protocol.Output{Replica: int(m.GetOutput().GetReplica())}
	case *pb.Message_Partial:
		return protocol.Partial{Node: decodeNode(m.GetPartial().GetNode())}
	case *pb.Message_Computed:
		return protocol.Computed{}
	case *pb.Message_Reduced:
		return protocol.Reduced{Bytes: int(m.GetReduced().GetBytes())}
	case *pb.Message_Commit:
		return protocol.Commit{AllReduced: m.GetCommit().GetAllReduced()}
	case *pb.Message_Applied:
		b := m.GetApplied()
		return protocol.Applied{
			Step: b.GetStep(), EndsStep: b.GetEndsStep(), Last: b.GetLast(), Stopped: b.GetStopped(), Samples: b.GetSamples(),
			Computing: time.Duration(b.GetComputingNanos()), Applying: time.Duration(b.GetApplyingNanos()),
		}
	case *pb.Message_Load:
		return protocol.Load{Step: m.GetLoad().GetStep()}
	case *pb.Message_Loaded:
		return protocol.Loaded{Last: m.GetLoaded().GetLast()}
	case *pb.Message_RequestState:
		return protocol.RequestState{Upload: m.GetRequestState().GetUpload()}
	case *pb.Message_State:
		b := m.GetState()
		return protocol.State{Step: b.GetStep(), Digest: convert(b.GetDigest(), decodeHash), Uploaded: b.GetUploaded(), Weights: b.GetWeights(), Metrics: b.GetMetrics()}
	case *pb.Message_Audit:
		return protocol.Audit{Replica: int(m.GetAudit().GetReplica())}
	case *pb.Message_Audited:
		return protocol.Audited{Step: m.GetAudited().GetStep(), Digest: convert(m.GetAudited().GetDigest(), decodeHash)}
	case *pb.Message_Progress:
		return protocol.Progress{}
	case *pb.Message_AllReduceFailed:
		return protocol.AllReduceFailed{Reason: m.GetAllReduceFailed().GetReason()}
	case *pb.Message_Fallback:
		return protocol.Fallback{}
	case *pb.Message_Probe:
		return protocol.Probe{}
	case *pb.Message_Alive:
		return protocol.Alive{}
	case *pb.Message_Failed:
		return protocol.Failed{Reason: m.GetFailed().GetReason()}
	default:
		return nil
	}
}

func encodeNode(n tree.Range) *pb.Node    { return &pb.Node{From: int64(n.From), To: int64(n.To)} }
func decodeNode(n *pb.Node) tree.Range    { return tree.Range{From: int(n.GetFrom()), To: int(n.GetTo())} }
func encodeHash(h protocol.Hash) *pb.Hash { return &pb.Hash{Name: h.Name, Sum: h.Sum} }
func decodeHash(h *pb.Hash) protocol.Hash { return protocol.Hash{Name: h.GetName(), Sum: h.GetSum()} }

func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
