package planner_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// BenchmarkCalmTurn is all the events of one turn at 1,024 workers, with a replica each.
func BenchmarkCalmTurn(b *testing.B) {
	const workers = 1024
	for _, path := range []struct {
		direct bool
		bytes  int
	}{{false, 1 << 10}, {true, 64 << 20}} {
		b.Run(fmt.Sprint("direct=", path.direct), func(b *testing.B) {
			p := planner.New(planner.Config{Replicas: workers, MinWorkers: workers})
			var stamp planner.Stamp
			var commit planner.Commit
			all := func(event func(planner.Source) planner.Event) {
				for id := range planner.WorkerID(workers) {
					for _, action := range p.Handle(0, event(planner.Source{Worker: id, Stamp: stamp})) {
						switch a := action.(type) {
						case planner.Restore:
							stamp = a.Stamp
						case planner.Commit:
							commit = a
						}
					}
					p.Deadline()
				}
			}
			all(func(s planner.Source) planner.Event { return planner.Ready{Worker: s.Worker, Bytes: path.bytes} })
			all(func(s planner.Source) planner.Event { return planner.Loaded{Source: s} })
			b.ReportAllocs()
			for b.Loop() {
				if stamp.Turn++; path.direct {
					all(func(s planner.Source) planner.Event { return planner.Computed{Source: s} })
					all(func(s planner.Source) planner.Event { return planner.Exchanged{Source: s, Bytes: path.bytes} })
				} else {
					all(func(s planner.Source) planner.Event {
						return planner.Partial{Source: s, Node: tree.Leaf(int(s.Worker)), Bytes: path.bytes}
					})
				}
				if commit.Stamp != stamp || len(commit.Hosts) != workers || commit.Direct != path.direct {
					b.Fatalf("the last commit is %+v, at %+v", commit, stamp)
				}
				all(func(s planner.Source) planner.Event { return planner.Applied{Source: s, Step: s.Turn, EndsStep: true} })
			}
		})
	}
}
