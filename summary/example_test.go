package summary_test

import (
	"fmt"
	"log"

	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

// Four replicas write summaries, and their records become one point for each tag.
func Example() {
	recorder := summary.NewRecorder(summary.RecorderConfig{Replicas: 4})
	var all []summary.Record
	for id := range 4 {
		s := recorder.Begin(1, id).In("train")
		s.Scalar("first", float64(id))
		s.Scalar("last", float64(id), summary.LastReplica())
		s.Scalar("loss", float64(id), summary.Mean())
		s.Histogram("ids", tensor.Scalar(int32(id)), summary.Sum())
		s.Text("note", "warming up")
		records, err := recorder.End()
		if err != nil {
			log.Fatal(err)
		}
		all = append(all, records...)
	}
	points, err := summary.Combine(all)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range points {
		fmt.Println(p.Tag, p.Value)
	}
	// Output:
	// train/first 0
	// train/ids count=4 min=0 mean=1.5 max=3
	// train/last 3
	// train/loss 1.5
	// train/note "warming up"
}

// A slot says whether its value is wanted, before the work of making it.
func ExampleScope_Claim() {
	recorder := summary.NewRecorder(summary.RecorderConfig{Every: map[string]int64{"costly": 2}})
	for step := int64(1); step <= 4; step++ {
		slot := recorder.Begin(step, 0).In("layer").Claim("norm", summary.Family("norms"), summary.Collections("costly"))
		if !slot.Skip() {
			slot.Scalar(0.5)
		}
		records, err := recorder.End()
		if err != nil {
			log.Fatal(err)
		}
		for _, r := range records {
			fmt.Println(r.Step, r.Tag)
		}
	}
	// Output:
	// 2 norms/layer/norms/norm
	// 4 norms/layer/norms/norm
}

func ExampleCleanTag() {
	fmt.Println(summary.CleanTag("/loss (größe)"))
	// Output: loss__größe_
}
