package userprogram

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/custom"
	"github.com/lockstep/lockstep/internal/programs/jobfile"
	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/replica"
)

type everyKind struct {
	Inner   struct{ Rate float32 }
	Names   []string       `toml:"names"`
	Offset  int64          `toml:"offset"`
	Small   uint8          `toml:"small"`
	Wait    time.Duration  `toml:"wait"`
	Weights map[string]int `toml:"weights"`
	Extra   custom.File    `toml:"extra,omitempty"`
	Kept    string         `toml:"-"`
}

func TestKeysReachTheProgramAndSurviveTheRun(t *testing.T) {
	defaults := everyKind{Names: []string{"a"}, Wait: time.Second, Weights: map[string]int{"x": 1}, Kept: "kept"}
	var built everyKind
	p := New("own", defaults, func(_ replica.Spec, keys everyKind) (replica.Program, error) {
		built = keys
		return replica.Program{}, nil
	})
	want := everyKind{Offset: -1<<62 - 1, Wait: time.Minute, Weights: map[string]int{"x": 1, "y": 2}, Kept: "kept"}
	want.Inner.Rate = 0.1
	source, sets := "[own]\nnames = []\noffset = -4611686018427387905\nweights.y = 2\n", []string{"own.inner.rate=0.1", "own.wait=1m"}
	for range 2 {
		prepared, err := p.ParseJob("", source, sets)
		require.NoError(t, err)
		assert.Equal(t, want, built)
		source, sets = prepared.Source, nil
	}
	assert.Equal(t, map[string]int{"x": 1}, defaults.Weights)

	for set, cause := range map[string]string{
		"own.small=256": "fits uint8", "own.names=[1]": "each item a string", "own.rate=1": "did you mean own.inner.rate", "steps=0": "above 0",
	} {
		_, err := p.ParseJob("", "", []string{set})
		assert.ErrorContains(t, err, cause)
	}
}

func TestAProgramThatNoJobCouldNameIsRefused(t *testing.T) {
	assert.ErrorContains(t, New("model", struct{}{}, nil).Check(), "already use")
	assert.ErrorContains(t, New("a.b", struct{}{}, nil).Check(), "use letters")
	assert.ErrorContains(t, New("own", 7, nil).Check(), "must be a struct")
}

func TestJobFilesKeepTheirKeys(t *testing.T) {
	compat.Pin(t, "job-keys-program.txt", compat.JobKeys(jobfile.Places(new(defaultJob(jobfile.Table{})))))
}
