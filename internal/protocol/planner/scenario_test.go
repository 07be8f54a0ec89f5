package planner_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the actions in testdata")

// TestScenarios plays the stories in testdata. A line is a comment or an event,
// and the indented lines under an event are the actions that it must cause:
//
//	start replicas=N [min-workers=N] [checkpoint-step=N] [checkpoint-every=1s] [audit]
//	WORKER ready [bytes=N] | lost | failed
//	WORKER shared | exchanged | troubled turn=N [bytes=N]
//	WORKER loaded turn=N [last]
//	WORKER alive turn=N
//	WORKER computed turn=N replicas=0-3 [bytes=N]
//	WORKER applied turn=N [step=N] [again | last]
//	WORKER audited | uploaded | hashed turn=N [weights=N]
//	wait 1s | saved | interrupt | status
//
// A step is its turn unless stated, and "old" marks a report from before the last Restore.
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

	incarnation, oldIncarnation uint64
}

func (s *story) playLine() []string {
	switch s.words[0] {
	case "start":
		*s = story{t: s.t, planner: planner.New(planner.Config{
			Replicas: s.number("replicas", 0), MinWorkers: s.number("min-workers", 0), Audit: s.has("audit"),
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
	id, turn := planner.WorkerID(slices.Index(s.names, name)), s.number("turn", 0)
	from := planner.Source{Worker: id, Stamp: planner.Stamp{Incarnation: s.incarnation, Turn: int64(turn)}}
	if s.has("old") {
		from.Incarnation = s.oldIncarnation
	}
	step := int64(s.number("step", turn))
	digest := planner.Digest{{Name: "bias"}, {Name: "weights", Sum: uint64(s.number("weights", 0))}}
	switch verb {
	case "ready":
		return planner.Ready{Worker: id, Name: name, Bytes: s.number("bytes", 0)}
	case "shared":
		return planner.Computed{Source: from}
	case "exchanged":
		return planner.Exchanged{Source: from, Bytes: s.number("bytes", 0)}
	case "troubled":
		return planner.Trouble{Source: from, Reason: "cannot reach a peer"}
	case "lost":
		return planner.Lost{Worker: id}
	case "failed":
		return planner.Failed{Source: from, Reason: "the program failed on " + name}
	case "loaded":
		return planner.Loaded{Source: from, Last: s.has("last")}
	case "computed":
		ids := strings.Split(s.value("replicas", ""), "-")
		node := tree.Range{From: s.atoi(ids[0]), To: s.atoi(ids[len(ids)-1]) + 1}
		return planner.Partial{Source: from, Node: node, Bytes: s.number("bytes", 0)}
	case "applied":
		return planner.Applied{Source: from, Step: step, EndsStep: !s.has("again"), Last: s.has("last")}
	case "alive":
		return planner.Alive{Source: from}
	case "audited":
		return planner.Audited{Source: from, Step: step, Digest: digest}
	case "uploaded", "hashed":
		return planner.State{Source: from, Digest: digest, Uploaded: verb == "uploaded"}
	}
	s.t.Fatalf("unknown event %q", s.words)
	return nil
}

func (s *story) describe(action planner.Action) string {
	switch a := action.(type) {
	case planner.Restore:
		require.NotEqual(s.t, s.incarnation, a.Incarnation, "a Restore starts a new incarnation")
		s.oldIncarnation, s.incarnation = s.incarnation, a.Incarnation
		return fmt.Sprintf("restore %s: %s", s.turn(a.Stamp), a.Reason)
	case planner.Load:
		return fmt.Sprintf("%s: load %s", s.names[a.Worker], s.turn(a.Stamp))
	case planner.Assign:
		return fmt.Sprintf("%s: compute %v of %s", s.names[a.Worker], a.Nodes, s.turn(a.Stamp)) + s.circle(a.Circle) + when(a.Reason != "", ": "+a.Reason)
	case planner.KeepPartial:
		return "keep the partial" + when(len(a.Replaces) > 0, fmt.Sprint(" in place of ", a.Replaces))
	case planner.Commit:
		return fmt.Sprintf("commit %s, computed by %d", s.turn(a.Stamp), len(a.Hosts)) + when(a.Direct, ", direct")
	case planner.KeepSummaries:
		return "keep the summaries"
	case planner.Relay:
		return fmt.Sprintf("%s: relay %s: %s", s.list(a.Workers), s.turn(a.Stamp), a.Reason)
	case planner.Deliver:
		return fmt.Sprintf("%s: apply %s", s.names[a.Worker], s.turn(a.Stamp)) + when(len(a.Next) > 0, fmt.Sprint(", then compute ", a.Next)) + s.circle(a.Circle)
	case planner.Record:
		return "record the summaries"
	case planner.Probe:
		return fmt.Sprintf("%s: give a sign of life in %s", s.names[a.Worker], s.turn(a.Stamp))
	case planner.Audit:
		return fmt.Sprintf("%s: audit replica %d of %s", s.names[a.Worker], a.Replica, s.turn(a.Stamp))
	case planner.RequestState:
		return fmt.Sprintf("%s: hash%s the state after %s", s.names[a.Worker], when(a.Upload, " and upload"), s.turn(a.Stamp))
	case planner.KeepState:
		return "keep the state"
	case planner.Checkpoint:
		return "checkpoint" + when(a.Final, ", final")
	case planner.DropState:
		return "drop the state"
	case planner.Spare:
		return s.names[a.Worker] + ": be a spare"
	case planner.Refuse:
		return fmt.Sprintf("refuse %s: %s", s.names[a.Worker], a.Reason)
	case planner.End:
		outcomes := map[planner.Outcome]string{planner.Finished: "finished", planner.Interrupted: "interrupted", planner.Broken: "broken", planner.HostsDied: "hosts died"}
		return "end, " + outcomes[a.Outcome] + when(a.Reason != "", ": "+a.Reason)
	}
	s.t.Fatalf("unknown action %#v", action)
	return ""
}

func (s *story) turn(stamp planner.Stamp) string {
	require.Equal(s.t, s.incarnation, stamp.Incarnation, "actions carry the last Restore's incarnation")
	return fmt.Sprint("turn ", stamp.Turn)
}

func (s *story) circle(circle *planner.Circle) string {
	if circle == nil {
		return ""
	}
	return " in the circle " + s.list(circle.Workers)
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
