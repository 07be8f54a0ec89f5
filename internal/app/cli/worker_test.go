package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALaunchersWorkerOutwaitsAnySuspension(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, supervised := range []bool{false, true} {
		f := workerFlags{supervised: supervised, joining: joinFlags{join: []string{"127.0.0.1:1"}, patience: time.Minute}}
		config, err := f.config()
		require.NoError(t, err)
		assert.Equal(t, supervised, config.Patience > year)
	}
}
