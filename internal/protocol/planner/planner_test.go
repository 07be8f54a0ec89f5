package planner_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// BenchmarkCalmRound is all the events of one round at 1,024 workers, with a replica each.
func BenchmarkCalmRound(b *testing.B) {
	const workers = 1024
	for _, path := range []struct {
		allReduce bool
		bytes     int
	}{{false, 1 << 10}, {true, 64 << 20}} {
		b.Run(fmt.Sprint("all-reduce=", path.allReduce), func(b *testing.B) {
			p := planner.New(planner.Config{Replicas: workers, MinWorkers: workers})
			var stamp protocol.Stamp
			var commit planner.Commit
			handle := func(event planner.Event) {
				for _, action := range p.Handle(0, event) {
					switch a := action.(type) {
					case planner.Restore:
						stamp = a.Stamp
					case planner.Commit:
						commit = a
					}
				}
				p.Deadline()
			}
			all := func(report func(id int) protocol.Body) {
				for id := range workers {
					handle(planner.Report{Worker: planner.WorkerID(id), Message: protocol.Message{Stamp: stamp, Body: report(id), Payload: payload{bytes: path.bytes}}})
				}
			}
			for id := range planner.WorkerID(workers) {
				handle(planner.Joined{Worker: id, StateBytes: path.bytes, Local: true})
			}
			all(func(int) protocol.Body { return protocol.Loaded{} })
			b.ReportAllocs()
			for b.Loop() {
				if stamp.Round++; path.allReduce {
					all(func(int) protocol.Body { return protocol.Computed{} })
					all(func(int) protocol.Body { return protocol.Reduced{Bytes: path.bytes} })
				} else {
					all(func(id int) protocol.Body { return protocol.Partial{Node: tree.Leaf(id)} })
				}
				if commit.Stamp != stamp || len(commit.Hosts) != workers || commit.AllReduced != path.allReduce {
					b.Fatalf("the last commit is %+v, at %+v", commit, stamp)
				}
				all(func(int) protocol.Body { return protocol.Applied{Step: stamp.Round, EndsStep: true} })
			}
		})
	}
}
