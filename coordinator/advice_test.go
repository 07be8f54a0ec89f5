package coordinator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep/lockstep/internal/protocol/planner"
	"github.com/lockstep/lockstep/internal/runoptions"
)

func TestAdviceHasTheFiguresAndTheJobsKeysWhereItKnowsThem(t *testing.T) {
	general, keyed := runoptions.Options{}, runoptions.Options{ExchangeRemedy: "a larger batch", ReplicasKey: "replicas"}
	exchange := planner.AdviseOnExchange{Exchange: 123 * time.Millisecond, Computing: 40 * time.Millisecond, Bytes: 3_210_000}
	assert.Equal(t, "a step spends 120 ms exchanging 3.2 MB, and only 40 ms computing; more computing in each step, smaller sums or faster links would help",
		adviceOnExchange(exchange, general))
	exchange.Spares = 1
	assert.Equal(t, "a worker is left out, because with it a step would spend 120 ms exchanging 3.2 MB, and only 40 ms computing; a larger batch would help",
		adviceOnExchange(exchange, keyed))

	replicas := planner.AdviseOnReplicas{Workers: 3, Idle: 0.333, Replicas: 6}
	assert.Regexp(t, `^3 workers wait for 33% of their time.* with 6 replicas .* changes the result's bits$`, adviceOnReplicas(replicas, general))
	assert.Contains(t, adviceOnReplicas(replicas, keyed), " with replicas = 6 ")
}
