package cli_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
)

// refusal runs a command that must end with a status, and returns its standard error.
func (f folder) refusal(status int, args ...string) string {
	f.T.Helper()
	o := f.start(args...).Wait()
	require.Equal(f.T, status, o.Status, "%v\n%s", args, o.Stderr)
	return o.Stderr
}

func TestEveryReaderWorksAlikeOnALiveACrashedAndAFinishedRun(t *testing.T) {
	t.Parallel()
	const name = "w\x1b[2J\u009b"
	f := newEpochJob(t)
	f.run("train", "job.toml", "--run", "short", "--set", "steps=2")
	want := f.run("summaries", "short", "train/loss", "--from", "2", "--format", "csv").Lines
	require.Len(t, want, 2)
	readAll := func(state string) (step int) {
		assert.Regexp(t, `\ntrain/loss +scalar +\d+`, f.run("summaries", "run").Stdout())
		assert.Equal(t, want, f.run("summaries", "run", "train/lo*", "--from", "2", "--to", "2", "--format", "csv", "--follow").Lines)
		assert.Contains(t, f.refusal(2, "summaries", "run", "trian/loss"), `did you mean "train/loss"?`)

		text, line := f.run("status", "run").Stdout(), f.run("status", "run", "--json").Stdout()
		assert.Regexp(t, `\nstate +`+state+`\n(?s:.*)% computing(?s:.*)\ncheckpoint +step \d`, text)
		assert.False(t, strings.ContainsAny(text+line, "\x1b\u009b"))
		var status struct {
			State   string
			Step    int
			Left    *float64 `json:"left_s"`
			Workers []struct{ Name, Replicas string }
		}
		require.NoError(t, json.Unmarshal([]byte(line), &status))
		assert.Equal(t, state, status.State)
		assert.Equal(t, state == "training", status.Left != nil)
		require.Len(t, status.Workers, 1)
		if state != "finished" {
			assert.Equal(t, struct{ Name, Replicas string }{name, "0-7"}, status.Workers[0])
		}

		assert.Contains(t, f.run("compare", "short", "run").Stdout(), "identical as far as both go, which is step 2.")
		assert.Regexp(t, `Verified: steps \d+ to \d+ give the same summaries and the same state`, f.run("verify", "run").Stdout())
		return status.Step
	}

	// The run stands still whenever the test leaves its events unread.
	trainer := f.start("coordinator", "job.toml", "--run", "run", "--json", "--set", "steps=100000000", "--set", "checkpoint_every=50ms")
	worker := f.start("worker", "--join", trainer.Next("listening").Address, "--name", name, "--threads", "1")
	for trainer.Next("checkpoint").Step < 3 {
	}
	trainer.Next("checkpoint")
	ahead := readAll("training") + 100
	follower := f.start("summaries", "run", "train/loss", "--follow", "--from", fmt.Sprint(ahead), "--format", "json")
	for trainer.Next("step").Step < ahead {
	}
	assert.Contains(t, follower.Says("train/loss"), fmt.Sprintf(`"step":%d,`, ahead))

	require.NoError(t, trainer.Cmd.Process.Kill())
	require.NoError(t, worker.Cmd.Process.Kill())
	trainer.Wait()
	follower.Succeed()
	crashed := readAll("stopped")

	f.run("train", "--run", "run", "--set", fmt.Sprint("steps=", crashed+5))
	assert.Equal(t, crashed+5, readAll("finished"))
}

func TestReadersNameTheNearestRunAndEndQuietlyAtAClosedPipe(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.run("train", "job.toml", "--run", "runs/first")
	for _, command := range [][]string{{"summaries"}, {"summaries", "--follow"}, {"status"}, {"verify"}, {"compare", "runs/first"}} {
		assert.Contains(t, f.refusal(2, append(command, "runs/frist")...), "first")

		p := f.start(append(command, "runs/first")...)
		require.NoError(t, p.Pipe.Close())
		assert.NotContains(t, p.Wait().Stderr, "lockstep:", command)
	}
	assert.Contains(t, f.refusal(2, "summaries", "runs/first", "--from", "5", "--to", "4"), "--to 4 is before step 5")
	assert.Contains(t, f.refusal(2, "summaries", "runs/first", "loss", "--follow"), "did you mean")
}

func TestCompareNamesWhatDiffersAndWhereRunsPart(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	f.run("train", "job.toml", "--run", "a")
	f.run("train", "job.toml", "--run", "b", "--workers", "2")
	f.run("train", "job.toml", "--run", "c", "--set", "optimizer.lr=0.5")
	assert.Contains(t, f.run("compare", "a", "b").Stdout(), "The jobs and their data are the same.\na and b are identical: ")
	three := f.run("compare", "a", "b", "c").Stdout()
	assert.Regexp(t, `\noptimizer.lr +0.001 +0.001 +0.5\n(?s:.*)\nvalidation/loss +\S+ +\S+ +\S+\n`, three)
	assert.Regexp(t, `a and c part at step 1, tag \S+: .+ in a, .+ in c\.$`, three)
}

// forge copies a finished run with valid checksums, and lets the caller change the points and the last checkpoint.
func (f folder) forge(from, to string, point func(*summary.Point), state func(store.Checkpoint)) {
	t := f.T
	original, err := store.Read(filepath.Join(f.Path, from))
	require.NoError(t, err)
	stored, err := original.Describe()
	require.NoError(t, err)
	forged, err := store.Open(filepath.Join(f.Path, to), stored.Job)
	require.NoError(t, err)
	tags, err := original.Tags()
	require.NoError(t, err)
	for _, tag := range tags {
		for p, err := range original.Points(tag.Name, 0, math.MaxInt64) {
			require.NoError(t, err)
			point(&p)
			require.NoError(t, forged.Append(p))
		}
	}
	require.NoError(t, forged.Append(summary.Point{Tag: "system/forged", Step: 1, Value: summary.ScalarValue(1)}))
	checkpoint, err := stored.Checkpoints[len(stored.Checkpoints)-1].Load(filepath.Join(f.Path, from))
	require.NoError(t, err)
	state(checkpoint)
	require.NoError(t, forged.SaveCheckpoint(checkpoint, stored.Result))
	require.NoError(t, forged.Close())
}

func TestVerifyAndCompareFindOneChangedBit(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	f.run("train", "job.toml", "--run", "run")
	f.forge("run", "same", func(*summary.Point) {}, func(store.Checkpoint) {})
	f.run("verify", "same")
	assert.Contains(t, f.run("compare", "run", "same").Stdout(), "are identical: ")

	f.forge("run", "point", func(p *summary.Point) {
		if p.Tag == "train/loss" && p.Step >= 13 {
			p.Value = summary.ScalarValue(math.Nextafter(p.Value.Scalar(), 0))
		}
	}, func(store.Checkpoint) {})
	f.forge("run", "state", func(*summary.Point) {}, func(c store.Checkpoint) { c.State["0.weight"].Bytes()[12] ^= 1 })
	for run, place := range map[string]string{"point": "at step 13, tag train/loss: ", "state": "at step 20, tensor 0.weight, element 3: "} {
		assert.Contains(t, f.refusal(1, "verify", run), place)
		assert.Contains(t, f.run("compare", "run", run).Stdout(), place)
	}
}

func TestVerifyFollowsARunThatWasMadeLongerAndFindsItsMovedData(t *testing.T) {
	t.Parallel()
	f := newEpochJob(t)
	f.run("train", "job.toml", "--run", "run", "--set", "steps=10")
	f.run("train", "--run", "run", "--set", "steps=20")
	assert.Contains(t, f.run("verify", "run").Stdout(), "steps 11 to 20")
	assert.Contains(t, f.run("verify", "run", "--from-start").Stdout(), "steps 1 to 20")

	f.Write("elsewhere/deep/renamed", f.contents("rows.csv"))
	f.Write("rows.csv", smallTable)
	assert.Regexp(t, `rows\.csv.*has other contents now.*--data`, f.refusal(2, "verify", "run"))
	f.refusal(2, "verify", "run", "--data", "job.toml")
	f.run("verify", "run", "--data", "elsewhere")
	f.run("verify", "run", "--data", "elsewhere/deep/renamed")

	older, err := filepath.Glob(filepath.Join(f.Path, "run", "checkpoints", "step-*10-*"))
	require.NoError(t, err)
	require.Len(t, older, 1)
	require.NoError(t, os.Truncate(older[0], 100))
	assert.Contains(t, f.refusal(1, "verify", "run", "--data", "elsewhere"), "damaged")
}

func TestVerifyBlamesOtherArithmeticAndNotTheRun(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	f.run("train", "job.toml", "--run", "run")
	db, err := bolt.Open(filepath.Join(f.Path, "run", "run.db"), 0o600, nil)
	require.NoError(t, err)
	const key, value = "versions", `{"format":1,"arithmetic":99}`
	sum := crc32.Checksum([]byte(key+value), crc32.MakeTable(crc32.Castagnoli))
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte(key), binary.LittleEndian.AppendUint32([]byte(value), sum))
	}))
	require.NoError(t, db.Close())
	assert.Contains(t, f.refusal(2, "verify", "run"), "run has arithmetic version 99, and this release ")
}

func TestVerifyComputesAMatmulRunAgain(t *testing.T) {
	t.Parallel()
	f, _ := newMatmulFolder(t)
	f.run("matmul", "a.npy", "b.npy", "--transpose-b", "-o", "c.npy", "--run", "run")
	assert.Contains(t, f.run("verify", "run").Stdout(), "Verified: steps 1 to ")
}
