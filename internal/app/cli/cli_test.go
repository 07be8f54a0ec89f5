package cli_test

import (
	"io/fs"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f folder) files() (names []string) {
	require.NoError(f.T, fs.WalkDir(os.DirFS(f.Path), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func TestBadInputExitsWith2AndOneLineBeforeAnyWorkerStarts(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t).with(leaveTrace + "=1")
	f.Write("typo.toml", "epoks = 1\n"+smallJob)
	f.Write("cut-images", "\x00\x00\x08\x03\x00\x00\x00\x04\x00\x00\x00\x02\x00\x00\x00\x02\x01\x02\x03")
	f.Write("labels", "\x00\x00\x08\x01\x00\x00\x00\x04\x00\x01\x00\x01")
	f.Write("cut.toml", "[data]\ntrain = 'cut-images'\ntrain_labels = 'labels'\n")
	f.Write("photos/cat.jpg", "")
	f.run("train", "job.toml", "--run", "finished")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, taken.Close()) }()
	lacking := "neon"
	if !kernels["avx2"] {
		lacking = "avx2"
	}
	before := f.files()
	require.Regexp(t, `worker-\d+`, before, "the run that did start a worker shows it")

	for _, c := range []struct{ env, args, names string }{
		{args: "train absent.toml", names: "absent.toml"},
		{args: "train job.toml --set data.train=absent.csv", names: "absent.csv"},
		{args: "train typo.toml", names: "epoks"},
		{args: "train --set optimizer.rate=1", names: "optimizer.rate"},
		{args: "train --set batch", names: "batch"},
		{args: "train cut.toml --json --run new/run", names: "cut-images"},
		{args: "train --set batch=0", names: "batch"},
		{args: "train --workers 0", names: "--workers"},
		{args: "train --workers many", names: "--workers"},
		{args: "train --workers 1000000", names: "--workers"},
		{args: "train --threads -1", names: "--threads"},
		{args: "train --wrokers 2", names: "--wrokers"},
		{args: "train --data rows.csv", names: "--target COLUMN"},
		{args: "train --target label", names: "--data FILE"},
		{args: "train rows.csv", names: "--data rows.csv --target"},
		{args: "train job.toml typo.toml", names: "typo.toml"},
		{args: "train --run photos", names: "photos"},
		{args: "train --run rows.csv", names: "rows.csv"},
		{args: "train job.toml --run finished --set seed=9", names: "seed"},
		{args: "train", env: "LOCKSTEP_KERNEL=" + lacking, names: lacking},
		{args: "coordinator job.toml", names: "--run"},
		{args: "coordinator --run new", names: "JOB.toml"},
		{args: "coordinator job.toml --run new --listen 7946", names: "--listen"},
		{args: "coordinator job.toml --run new --listen " + taken.Addr().String(), names: taken.Addr().String()},
		{args: "coordinator job.toml --run new --min-workers 0", names: "--min-workers"},
		{args: "worker", names: "--join"},
		{args: "worker --join 127.0.0.1:99999", names: "--join"},
		{args: "worker --join 127.0.0.1:1 --patience 0s", names: "--patience"},
		{args: "worker --join 127.0.0.1:1", env: "LOCKSTEP_KERNEL=abacus", names: "abacus"},
		{args: "worker --join 127.0.0.1:1 --cache-size plenty", names: "--cache-size"},
		{args: "worker --join 127.0.0.1:1 --cache-size -1", names: "--cache-size"},
		{args: "summaries", names: "RUN"},
		{args: "summaries absent", names: "absent"},
		{args: "summaries photos", names: "photos"},
		{args: "summaries finished --format xml", names: "xml"},
		{args: "summaries finished train/loss train/los --format csv", names: "train/los"},
		{args: "trian", names: "train"},
	} {
		o := f.with(strings.Fields(c.env)...).start(strings.Fields(c.args)...).Wait()
		assert.Equal(t, 2, o.Status, c.args)
		assert.Regexp(t, `^lockstep: [^\n]+\n$`, o.Stderr, c.args)
		assert.Contains(t, o.Stderr, c.names, c.args)
		assert.Empty(t, o.Lines, c.args)
		require.Equal(t, before, f.files(), c.args)
	}
}

func TestEveryCommandsHelpHasAnExampleAndItsFlagsAreInTheManual(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../../docs/commands.md")
	require.NoError(t, err)
	f := newFolder(t)
	for _, command := range []string{"train", "coordinator", "worker", "matmul", "summaries", "status", "compare", "verify"} {
		help := f.run(command, "--help").Stdout()
		assert.Contains(t, help, "Examples:\n  lockstep "+command)
		_, section, _ := strings.Cut(string(manual), "\n## "+command+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		_, flags, found := strings.Cut(help, "Flags:")
		require.True(t, found)
		for line := range strings.Lines(strings.TrimSpace(flags)) {
			if flag := strings.Fields(line)[0]; flag != "-h," {
				assert.Contains(t, section, "| `"+flag, command)
			}
		}
	}
}
