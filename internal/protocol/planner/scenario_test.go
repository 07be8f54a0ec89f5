package planner_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the actions in testdata")

// TestScenarios plays the stories in testdata. A line is a comment or an event,
// and the indented lines under an event are the actions that it must cause:
//
//	start replicas=N [min-workers=N] [checkpoint-step=N] [checkpoint-every=1s] [audit] [in-process] [await-uploads]
//	      [stored-step=N] [absent=N] [roll-back]
//	WORKER ready [bytes=N] [remote] [direct] [survivor] [holds=STEP [rounds=N] [since=STEP] [last]] | recalled | lost | failed [in-trial]
//	WORKER measured [round-trip=1ms] [mbit=N] [same-host] [failed]
//	WORKER computed | reduced | troubled round=N [bytes=N]
//	WORKER progresses
//	WORKER loaded round=N [last]
//	WORKER alive round=N
//	WORKER sent round=N replicas=0-3 [bytes=N]
//	WORKER applied round=N [step=N] [again | last] [replica=1ms] [apply=1ms]
//	WORKER audited | hashed round=N [weights=N] [took=1ms] [bytes=N]
//	WORKER timed [took=1ms]
//	WORKER snapshotted round=N copy=N | dropped copy=N
//	uploaded copy=N [weights=N] | broken copy=N
//	wait 1s | saved | interrupt | status
//
// A step is its round unless stated, and "old" marks a report from before the last Restore.
// Copies are numbered as they come up. A worker is on the coordinator's machine unless it is "remote".
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			got := play(t, string(want))
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
				return
			}
			require.Equal(t, string(want), got, "if the new story is right, run go test -update")
		})
	}
}

const indent = "    "

func play(t *testing.T, script string) string {
	s := &story{t: t}
	var told strings.Builder
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		told.WriteString(line)
		if s.words = strings.Fields(line); len(s.words) == 0 || s.words[0] == "#" {
			continue
		}
		for _, result := range s.playLine() {
			told.WriteString(indent + result + "\n")
		}
	}
	return told.String()
}

type story struct {
	t       *testing.T
	words   []string // of the line being played
	planner *planner.Planner
	now     time.Duration
	names   []string // by WorkerID
	copies  []protocol.CopyID

	incarnation, oldIncarnation uint64
}

func (s *story) playLine() []string {
	switch s.words[0] {
	case "start":
		*s = story{t: s.t, planner: planner.New(planner.Config{
			Replicas: s.number("replicas", 0), MinWorkers: s.number("min-workers", 0), Audit: s.has("audit"), InProcess: s.has("in-process"), Steps: 1000,
			AwaitUploads: s.has("await-uploads"), RollBack: s.has("roll-back"),
			StoredStep: int64(s.number("stored-step", 0)), AbsentWorkers: s.number("absent", 0),
			CheckpointStep:  int64(s.number("checkpoint-step", 0)),
			CheckpointEvery: s.duration(s.value("checkpoint-every", "0")),
		})}
		return nil
	case "status":
		return []string{s.status()}
	}
	event := s.event()
	var results []string
	for _, action := range s.planner.Handle(s.now, event) {
		results = append(results, s.describe(action))
	}
	return results
}

func (s *story) status() string {
	status := "waiting for " + s.planner.Waiting()
	if deadline := s.planner.Deadline(); deadline != planner.Never {
		status += fmt.Sprintf(" (deadline in %v)", deadline-s.now)
	}
	if s.planner.LacksWorkers() {
		status += " (lacks workers)"
	}
	return status
}

func (s *story) event() planner.Event {
	switch s.words[0] {
	case "wait":
		s.now += s.duration(s.words[1])
		return planner.Tick{}
	case "saved":
		return planner.Saved{}
	case "uploaded":
		return planner.Uploaded{Copy: s.copy(), Digest: s.digest()}
	case "broken":
		return planner.UploadFailed{Copy: s.copy()}
	case "interrupt":
		return planner.Interrupt{}
	default:
		return s.workerEvent(s.words[0], s.words[1])
	}
}

func (s *story) workerEvent(name, verb string) planner.Event {
	if !slices.Contains(s.names, name) {
		s.names = append(s.names, name)
	}
	id := planner.WorkerID(slices.Index(s.names, name))
	switch verb {
	case "ready":
		joined := planner.Joined{Worker: id, Name: name, PeerAddress: name, StateBytes: s.number("bytes", 0), Local: !s.has("remote"), Survivor: s.has("survivor")}
		joined.Direct = s.has("direct")
		if step := s.number("holds", -1); step >= 0 {
			position := protocol.Position{Step: int64(step), Rounds: s.number("rounds", 0)}
			joined.Survivor, joined.Held = true, &protocol.Held{Position: position, Since: int64(s.number("since", 0)), Last: s.has("last")}
		}
		return joined
	case "lost":
		return planner.Lost{Worker: id}
	}
	stamp := protocol.Stamp{Incarnation: s.incarnation, Round: int64(s.number("round", 0))}
	if s.has("old") {
		stamp.Incarnation = s.oldIncarnation
	} else if verb == "timed" || verb == "recalled" || s.has("in-trial") {
		stamp = protocol.NoStamp
	}
	return planner.Report{Worker: id, Message: protocol.Message{Stamp: stamp, Body: s.report(name, verb), Payload: payload{name, s.number("bytes", 0)}}}
}

// payload remembers who sent it.
type payload struct {
	from  string
	bytes int
}

func (p payload) Bytes() int     { return p.bytes }
func (p payload) String() string { return p.from }

func (s *story) report(name, verb string) protocol.Body {
	step := int64(s.number("step", s.number("round", 0)))
	switch verb {
	case "computed":
		return protocol.Computed{}
	case "reduced":
		return protocol.Reduced{Bytes: s.number("bytes", 0)}
	case "troubled":
		return protocol.AllReduceFailed{Reason: "cannot reach a peer"}
	case "progresses":
		return protocol.Progress{}
	case "failed":
		return protocol.Failed{Reason: "the program failed on " + name}
	case "loaded":
		return protocol.Loaded{Last: s.has("last")}
	case "sent":
		ids := strings.Split(s.value("replicas", ""), "-")
		return protocol.Partial{Node: tree.Range{From: s.atoi(ids[0]), To: s.atoi(ids[len(ids)-1]) + 1}}
	case "applied":
		return protocol.Applied{
			Step: step, EndsStep: !s.has("again"), Last: s.has("last"),
			Replicas: 1, Computing: s.duration(s.value("replica", "0")), Applying: s.duration(s.value("apply", "0")),
		}
	case "recalled":
		return protocol.Recalled{}
	case "alive":
		return protocol.Alive{}
	case "audited", "timed":
		return protocol.Audited{Step: step, Digest: s.digest(), Took: s.duration(s.value("took", "0")), Bytes: s.number("bytes", 0)}
	case "hashed":
		return protocol.State{Digest: s.digest()}
	case "snapshotted":
		return protocol.State{Step: step, Upload: s.copy()}
	case "dropped":
		return protocol.CopyFailed{Copy: s.copy(), Reason: "the connection broke"}
	case "measured":
		link := protocol.Link{RoundTrip: s.duration(s.value("round-trip", "100us")), Rate: float64(s.number("mbit", 1000)) * 1e6 / 8, SameHost: s.has("same-host")}
		return protocol.LinkMeasured{Link: link, Failure: when(s.has("failed"), "no answer")}
	}
	s.t.Fatalf("unknown event %q", s.words)
	return nil
}

func (s *story) digest() protocol.Digest {
	return protocol.Digest{{Name: "bias"}, {Name: "weights", Sum: uint64(s.number("weights", 0))}}
}

func (s *story) copy() protocol.CopyID {
	require.LessOrEqual(s.t, s.number("copy", 0), len(s.copies), s.words)
	return s.copies[s.number("copy", 0)-1]
}

func (s *story) nameCopy(id protocol.CopyID) string {
	if !slices.Contains(s.copies, id) {
		s.copies = append(s.copies, id)
	}
	return fmt.Sprint("copy ", slices.Index(s.copies, id)+1)
}

func (s *story) describe(action planner.Action) string {
	switch a := action.(type) {
	case planner.Restore:
		require.NotEqual(s.t, s.incarnation, a.Stamp.Incarnation, "a Restore starts a new incarnation")
		s.oldIncarnation, s.incarnation = s.incarnation, a.Stamp.Incarnation
		if a.Copy != 0 {
			a.Reason += ", with " + s.nameCopy(a.Copy)
		}
		return fmt.Sprintf("restore %s on %s: %s", s.round(a.Stamp), s.list(a.Members), a.Reason)
	case planner.Resume:
		require.NotEqual(s.t, s.incarnation, a.Stamp.Incarnation, "a Resume starts a new incarnation")
		s.oldIncarnation, s.incarnation = s.incarnation, a.Stamp.Incarnation
		return fmt.Sprintf("resume after step %d and %d rounds on %s, with the summaries after step %d from %s",
			a.Position.Step, a.Position.Rounds, s.list(a.Members), a.Kept, a.Journal.Payload)
	case planner.Send:
		return s.names[a.Worker] + ": " + s.describeOrder(a.Message)
	case planner.Commit:
		var parts []string
		for _, report := range a.Reports {
			if partial, ok := report.Body.(protocol.Partial); ok {
				parts = append(parts, fmt.Sprint(partial.Node, " from ", report.Payload))
			} else {
				parts = append(parts, fmt.Sprint("all-reduced by ", report.Payload))
			}
		}
		return fmt.Sprintf("commit %s, computed by %d (%s)", s.round(a.Stamp), len(a.Hosts), strings.Join(parts, ", ")) +
			when(len(a.Members) > 0, ", for "+s.list(a.Members)) + when(len(a.Followers) > 0, ", fed to "+s.list(a.Followers))
	case planner.Record:
		return fmt.Sprint("record the summaries from ", a.Applied.Payload)
	case planner.ExpectUpload:
		return fmt.Sprintf("expect %s, of step %d", s.nameCopy(a.Copy), a.Step)
	case planner.Save:
		return fmt.Sprint("save the checkpoint of step ", a.State.Step) + when(a.Final, ", final")
	case planner.Relay:
		return "relay " + s.nameCopy(a.Copy)
	case planner.DropCopy:
		return "drop " + s.nameCopy(a.Copy)
	case planner.Replanned:
		return "replan: " + a.Reason
	case planner.AdviseOnExchange, planner.AdviseOnReplicas:
		return fmt.Sprintf("advise: %+v", a)
	case planner.Reassigned:
		return "reassign: " + a.Reason
	case planner.FellBack:
		return "give up the all-reduce: " + a.Reason
	case planner.Refuse:
		return fmt.Sprintf("refuse %s: %s", s.names[a.Worker], a.Reason)
	case planner.End:
		outcomes := map[planner.Outcome]string{planner.Finished: "finished", planner.Interrupted: "interrupted", planner.Broken: "broken", planner.HostsDied: "hosts died"}
		return "end, " + outcomes[a.Outcome] + when(a.Reason != "", ": "+a.Reason)
	}
	s.t.Fatalf("unknown action %#v", action)
	return ""
}

func (s *story) describeOrder(order protocol.Message) string {
	switch o := order.Body.(type) {
	case protocol.Assign:
		return fmt.Sprintf("compute %v of %s", o.Nodes, s.round(order.Stamp)) + when(o.AllReduce, ", all-reduce") + when(o.SelfCommit, " and apply") + when(len(o.Peers) > 0, fmt.Sprint(" as rank ", o.Rank, " of ", o.Peers))
	case protocol.Fallback:
		return "send the partials of " + s.round(order.Stamp)
	case protocol.Recall:
		return fmt.Sprint("recall the summaries after step ", o.After)
	case protocol.Probe:
		return fmt.Sprint("give a sign of life in round ", order.Stamp.Round)
	case protocol.Audit:
		if order.Stamp == protocol.NoStamp {
			return fmt.Sprint("time replica ", o.Replica)
		}
		return fmt.Sprintf("audit replica %d of %s", o.Replica, s.round(order.Stamp))
	case protocol.RequestState:
		if o.Upload != 0 {
			return fmt.Sprintf("upload the state after %s as %s", s.round(order.Stamp), s.nameCopy(o.Upload))
		}
		return "hash the state after " + s.round(order.Stamp)
	case protocol.Feed:
		return fmt.Sprintf("feed %s from %s on", s.nameCopy(o.Copy), s.round(order.Stamp)) + when(o.Relay, ", by way of the coordinator")
	case protocol.Load:
		if o.Copy == 0 {
			return "load the first state"
		}
		return fmt.Sprintf("load %s from %s", s.nameCopy(o.Copy), cmp.Or(o.From, "the coordinator"))
	case protocol.EndFeed:
		return cmp.Or(when(o.Abandon, "abandon "), "end ") + s.nameCopy(o.Copy)
	case protocol.MeasureLink:
		return "measure the link to " + cmp.Or(o.Peer, "the coordinator")
	case protocol.Spare:
		return "be a spare" + when(o.Reason != "", ": "+o.Reason)
	}
	s.t.Fatalf("unknown order %#v", order)
	return ""
}

func (s *story) round(stamp protocol.Stamp) string {
	require.Equal(s.t, s.incarnation, stamp.Incarnation, "actions carry the last Restore's incarnation")
	return fmt.Sprint("round ", stamp.Round)
}

func (s *story) list(ids []planner.WorkerID) string {
	var names []string
	for _, id := range ids {
		names = append(names, s.names[id])
	}
	return strings.Join(names, ", ")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (s *story) has(word string) bool { return slices.Contains(s.words, word) }

func (s *story) value(key, fallback string) string {
	for _, word := range s.words {
		if value, ok := strings.CutPrefix(word, key+"="); ok {
			return value
		}
	}
	return fallback
}

func (s *story) number(key string, fallback int) int {
	return s.atoi(s.value(key, strconv.Itoa(fallback)))
}

func (s *story) atoi(text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(s.t, err, s.words)
	return n
}

func (s *story) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	require.NoError(s.t, err, s.words)
	return d
}
