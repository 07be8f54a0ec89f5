package compat_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/train"
)

var smallModel = []string{"model.hidden=[3]", "replicas=2", "summaries.every.default=0"}

// misread has the runs of testdata/format1-misread, with the release's weights and predictions after 4 epochs.
// All but postcode were stored after 2. That one has no length, so the data chose its keys.
var misread = []struct {
	name, file, target   string
	sets                 []string
	weights, predictions string
}{
	{"version-label", "version-label.csv", "y", []string{"epochs=4"}, "2ac44a3cc849007c", "c6e0bf4da0ac712d"},
	{"storeid", "storeid.csv", "y", []string{"epochs=4"}, "482477eadd36fe78", "440cc0d38e56bbe4"},
	{"neg", "neg.csv", "y", []string{"epochs=4", "data.text_buckets=8"}, "5c129cbe81e8f316", "8a03731e58f7c76c"},
	{"codes", "codes.csv", "y", []string{"epochs=4", `data.missing=["-999"]`}, "c926a6776f7a7b06", "fe0b381ab722d26b"},
	{"feb", "feb.csv", "y", []string{"epochs=4", "model.init=data/jan.safetensors"}, "720e809eca49ffaf", "896063e94715de34"},
	{"postcode", "postcode-label.csv", "postcode", nil, "5af7f7d0960addc8", "d0856479878cbb71"},
	// The release lost rows of the first when it predicted, and could not load the second's model.
	{"quotes", "quotes.tsv", "y", []string{"epochs=4"}, "61b8516393968fea", ""},
	{"bad-bytes", "marked-bad-bytes.csv", "y", []string{"epochs=4"}, "72672e19777e9580", ""},
}

func TestRunsOnMisreadTablesGoOnAsTheyBegan(t *testing.T) {
	t.Parallel()
	for _, run := range misread {
		t.Run(run.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, "format1-misread")
			u.run("verify", run.name, "--from-start", "--data", "data")
			takeMembers(t, filepath.Join(u.Path, run.name))
			args := []string{"train", "--data", "data/" + run.file, "--target", run.target, "--run", run.name, "--json", "--threads", "1"}
			for _, set := range slices.Concat(smallModel, run.sets) {
				args = append(args, "--set", set)
			}
			events := u.run(args...)
			assert.Equal(t, run.weights, testbed.ParseEvent(t, events[len(events)-1]).Hash[:16], breaksUsers)
			if run.predictions != "" {
				output := strings.Join(u.run("predict", run.name, "data/"+run.file), "\n") + "\n"
				assert.Equal(t, run.predictions, fmt.Sprintf("%.8x", sha256.Sum256([]byte(output))), breaksUsers)
			}
		})
	}
}

// A Go program reads its job before it names the run's folder, so only the folder can hold it to the stored preprocessing.
func TestAGoProgramGoesOnWithARunOnAMisreadTable(t *testing.T) {
	t.Parallel()
	u, run := newUser(t, "format1-misread"), misread[1]
	dir := filepath.Join(u.Path, run.name)
	takeMembers(t, dir)
	job, _, err := train.ReadJob("", slices.Concat(smallModel, run.sets, []string{"data.train=" + filepath.Join(u.Path, "data", run.file), "data.target=y"}))
	require.NoError(t, err)
	require.Contains(t, job.Metadata["preprocessing"], "store_id", "which the release left out")
	result, err := cluster.Run(t.Context(), cluster.Config{Job: job, Dir: dir}, train.Factory())
	require.NoError(t, err)
	assert.Equal(t, run.weights, result.WeightsSHA256[:16], breaksUsers)
}
