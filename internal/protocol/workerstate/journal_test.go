package workerstate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/protocol"
)

func hostedAfter(step int64) *Journal {
	j := &Journal{}
	j.Loaded(step, false)
	j.Hosts()
	return j
}

func (j *Journal) finishStep(step int64, summaries []byte) {
	j.Applying()
	j.Applied(protocol.Commit{Summaries: summaries}, protocol.Applied{Step: step, EndsStep: true, Samples: step}, nil)
}

func TestAStateCountsOnlyIfItIsWholeAndWasTrusted(t *testing.T) {
	var j Journal
	j.Loaded(5, false)
	assert.Nil(t, j.Held())
	j.Hosts()
	assert.Equal(t, &protocol.Held{Position: protocol.Position{Step: 5}, Since: 5}, j.Held())
	j.Applying()
	assert.Nil(t, j.Held())
	j.Applied(protocol.Commit{}, protocol.Applied{Step: 6}, nil)
	assert.Equal(t, protocol.Position{Step: 5, Rounds: 1}, j.Held().Position)
	j.Forget()
	assert.Nil(t, j.Held())
}

func TestAWorkerObeysNoLowerTermEvenAfterALoad(t *testing.T) {
	var j Journal
	assert.True(t, j.Obey(2))
	j.Forget()
	assert.False(t, j.Obey(1))
	assert.True(t, j.Obey(2))
	assert.EqualValues(t, 2, j.Term())
}

func TestTrimmingLeavesAGapOnlyWhereThereWereSummaries(t *testing.T) {
	j := hostedAfter(0)
	for i, summaries := range []string{"a", "", "", "d", "e"} {
		j.finishStep(int64(i+1), []byte(summaries))
	}
	j.Trim(protocol.Stored{Step: 3})
	assert.EqualValues(t, 1, j.Held().Since)
	report, summaries := j.Recall(protocol.Recall{After: 1})
	assert.Equal(t, []int64{4, 5}, report.Samples)
	assert.Equal(t, "de", string(summaries))

	j.Trim(protocol.Stored{Step: 5})
	_, summaries = j.Recall(protocol.Recall{After: 4})
	assert.Equal(t, "e", string(summaries), "the last step stays")
}

func TestAJournalIsBounded(t *testing.T) {
	j := hostedAfter(0)
	for step := range int64(maxJournalSteps + 10) {
		j.finishStep(step+1, []byte{1})
	}
	assert.EqualValues(t, 10, j.Held().Since)

	j = hostedAfter(0)
	for step := range int64(6) {
		j.finishStep(step+1, make([]byte, maxJournalBytes/4))
	}
	assert.EqualValues(t, 2, j.Held().Since)
}

func TestWithheldSummariesAreAGap(t *testing.T) {
	j := hostedAfter(0)
	j.Applied(protocol.Commit{Withheld: true}, protocol.Applied{Step: 1, EndsStep: true}, []byte{1})
	j.finishStep(2, []byte{2})
	require.NotNil(t, j.Held())
	assert.EqualValues(t, 1, j.Held().Since)
}
