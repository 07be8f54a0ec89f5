package train

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
)

func tableJob(t *testing.T, header string, rows int, row func(i int) string) string {
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i))
	}
	folder := t.TempDir()
	write(t, folder, "rows.csv", strings.Join(lines, "\n"))
	return write(t, folder, "job.toml", dataTable)
}

// The features and the targets have the same mean and spread either way, so the two jobs differ only in their rounding.
func TestAWeightCountsAsThatManyCopiesOfItsRow(t *testing.T) {
	rows := []struct{ x, y, weight int }{{-1, -1, 3}, {-1, 1, 1}, {1, -1, 1}, {1, 1, 3}}
	var copies []string
	for _, r := range rows {
		for range r.weight {
			copies = append(copies, fmt.Sprint(r.x, ",", r.y))
		}
	}
	repeated := tableJob(t, "x,y", len(copies), func(i int) string { return copies[i] })
	weighted := tableJob(t, "x,y,w", len(rows), func(i int) string { return fmt.Sprint(rows[i].x, ",", rows[i].y, ",", rows[i].weight) })
	for _, keys := range []string{"data.task=regression", "data.task=classification", "loss.class_weights.1=5"} {
		sets := strings.Fields(keys + " steps=20 model.kind=linear optimizer.kind=sgd optimizer.lr=0.2 data.validation_fraction=0 replicas=3")
		_, want := series(simulate(t, repeated, sets...), "train/loss")
		_, got := series(simulate(t, weighted, append(sets, "data.weight=w")...), "train/loss")
		assert.InDeltaSlice(t, want, got, 1e-5, keys)
		_, plain := series(simulate(t, weighted, append(sets, "data.columns.w=ignore")...), "train/loss")
		assert.Greater(t, plain[19], got[19]+0.02, keys)
	}
}

func TestAnEmbeddingLearnsThousandsOfIDsAndKeepsThePromise(t *testing.T) {
	t.Parallel()
	const users = 2000
	random := rand.New(rand.NewPCG(1, 2))
	tastes := random.Perm(users)
	path := tableJob(t, "user_id,x,w,y", 10*users, func(i int) string {
		return fmt.Sprintf("%d,%.2f,%d,%d", i%users, random.Float64(), 1+i%2, tastes[i%users]%2)
	})
	job := prepare(t, path, "data.columns.user_id=embedding", "data.weight=w", "epochs=3", "batch=512", "optimizer.lr=0.02", "model.hidden=[8]")
	calm, err := cluster.Run(t.Context(), cluster.Config{Job: job}, Factory())
	require.NoError(t, err)
	assert.Greater(t, calm.Metrics["validation/accuracy"], 0.98)
	assert.Equal(t, []int{users + 1, 16}, calm.State["embeddings.0.weight"].Dims())

	job.CheckpointEvery = time.Nanosecond
	faults := []cluster.Fault{cluster.KillHost(0, 2), cluster.AddWorker(5), cluster.RestartCoordinator(7)}
	got, err := cluster.Run(t.Context(), cluster.Config{Job: job, Workers: 2, FetchInputs: true, Faults: faults}, Factory())
	require.NoError(t, err)
	assert.Equal(t, calm.WeightsSHA256, got.WeightsSHA256)

	// A step of one row changes one vector, as the gradient is sparse.
	oneRow := []string{"data.columns.user_id=embedding", "steps=1", "batch=1", "optimizer.weight_decay=0.1"}
	before, after := simulate(t, path, append(oneRow, "optimizer.lr=0")...), simulate(t, path, oneRow...)
	changed := 0
	for i, value := range floatsIn(before.State["embeddings.0.weight"]) {
		if value != floatsIn(after.State["embeddings.0.weight"])[i] {
			changed++
		}
	}
	assert.Equal(t, 16, changed)
}

func TestKeysOfTablesAreRefusedWhereTheyCouldHaveNoEffect(t *testing.T) {
	path := smallJob(t, 20)
	for sets, want := range map[string]string{
		"data.split_by=a data.validation=rows.csv":      "data.split_by holds out rows of data.train, but data.validation",
		"data.split_after=a data.validation_fraction=0": "data.split_after needs a data.validation_fraction above 0",
		"model.embedding=4":                             "model.embedding is for a table with text, or",
	} {
		_, _, err := ReadJob(path, strings.Fields(sets))
		assert.ErrorContains(t, err, want)
	}
}
