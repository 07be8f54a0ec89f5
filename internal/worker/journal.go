package worker

import (
	"github.com/lockstep/lockstep/internal/network/wire"
	"github.com/lockstep/lockstep/internal/protocol"
	"github.com/lockstep/lockstep/tensor"
)

// These tasks change the state or ask about it, so they go through the journal.

func (j *job) apply(order protocol.Commit, total map[string]tensor.Tensor) (protocol.Applied, wire.Payload, error) {
	j.stepped = true
	j.journal.Applying()
	report, summaries, err := j.program.Apply(total)
	if err != nil {
		return report, summaries, err
	}
	encoded, err := wire.EncodeSummaries(summaries.Summaries)
	if err == nil {
		j.journal.Applied(order, report, encoded)
	}
	return report, summaries, err
}

func (j *job) load(order protocol.Load, copies *copies) (report protocol.Loaded, err error) {
	if j.journal.Forget(); order.Copy != 0 {
		j.stepped = true
		report, err = copies.load(order, j.program)
	} else if j.stepped {
		err = j.rebuild()
	}
	if err == nil {
		j.journal.Loaded(order.Step, report.Last)
	}
	return report, err
}

func (j *job) recall(order protocol.Recall) (protocol.Recalled, wire.Payload, error) {
	report, encoded := j.journal.Recall(order)
	summaries, err := wire.DecodeSummaries(encoded)
	return report, wire.Payload{Summaries: summaries}, err
}
