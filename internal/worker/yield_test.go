package worker

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACopyYieldsToAnExchangeButNeitherStarvesNorDelaysAnUrgentRest(t *testing.T) {
	const soon = maxYield / 3
	for name, c := range map[string]struct {
		meanwhile func(e *exchange, urgent chan struct{})
		waits     time.Duration
	}{
		"the exchange ends":    {func(e *exchange, _ chan struct{}) { e.end() }, soon},
		"the feed ends":        {func(_ *exchange, urgent chan struct{}) { close(urgent) }, soon},
		"the exchange goes on": {func(e *exchange, _ chan struct{}) { e.begin() }, maxYield},
	} {
		synctest.Test(t, func(t *testing.T) {
			var e exchange
			var sent bytes.Buffer
			urgent, data, began := make(chan struct{}), bytes.Repeat([]byte("state"), yieldEveryBytes), time.Now()
			e.begin()
			time.AfterFunc(soon, func() { c.meanwhile(&e, urgent) })
			_, err := (&yieldingWriter{ReadWriter: &sent, exchange: &e, urgent: urgent}).Write(data)
			require.NoError(t, err)
			assert.Equal(t, c.waits, time.Since(began), name)
			assert.True(t, bytes.Equal(data, sent.Bytes()), name)
		})
	}
}
