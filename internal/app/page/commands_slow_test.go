//go:build slow && unix

package page

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/app/report"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/runview"
)

// A desk is a folder in which a user runs the real commands.
type desk struct {
	testbed.Folder
	lockstep string
}

func newDesk(t *testing.T) desk { return desk{testbed.NewFolder(t), testbed.Build(t)} }

func (d desk) train(run string, sets ...string) *testbed.Process {
	args := []string{"train", "--data", testbed.Path("docs/samples/penguins.csv"), "--target", "body_mass_g", "--workers", "1", "--json", "--run", run}
	for _, set := range sets {
		args = append(args, "--set", set)
	}
	return d.Start(d.lockstep, args...)
}

func (d desk) ui(args ...string) (browser, *testbed.Process) {
	p := d.Start(d.lockstep, append([]string{"ui"}, args...)...)
	b := newBrowser(d.T)
	b.do(chromedp.Navigate(regexp.MustCompile(`http://\S+/`).FindString(p.Says("http://"))))
	return b, p
}

func TestSlowASweepIsRankedByItsResults(t *testing.T) {
	d := newDesk(t)
	b, _ := d.ui()
	b.awaitText("#empty", "No runs in runs yet")
	for _, rate := range []string{"0.001", "0.003", "0.01", "0.1", "0.3"} {
		d.train("runs/lr-"+rate, "optimizer.lr="+rate).Succeed()
		b.awaitState("lr-"+rate, finished, "done")
	}
	b.awaitTexts("tbody .name", "lr-0.001,lr-0.003,lr-0.01,lr-0.1,lr-0.3")
	b.await("#table", "e.scrollHeight <= e.clientHeight")
	b.awaitTexts("thead .job", "optimizer.lr")
	b.click(`th[data-column="metric:validation/rmse"] button`)
	b.awaitTexts("tbody .name", "lr-0.1,lr-0.3,lr-0.001,lr-0.01,lr-0.003")
	b.awaitTexts(`td[data-column="metric:validation/rmse"]`, "280.43,290.98,291.57,291.86,293.95")
	b.click(`th[data-column="metric:validation/rmse"] button`)
	b.awaitTexts("tbody .name", "lr-0.003,lr-0.01,lr-0.001,lr-0.3,lr-0.1")

	run, err := runview.Open(t.Context(), filepath.Join(d.Path, "runs/lr-0.1"))
	require.NoError(t, err)
	described, err := run.Describe(t.Context())
	require.NoError(t, err)
	require.NoError(t, run.Close())
	// Patience 100 ended the run a hundred epochs of 9 steps after its best.
	kept, rmse := described.Result.Step-900, report.Exact(described.Result.Metrics["validation/rmse"])
	b.awaitTexts(row("lr-0.1")+" .kept", fmt.Sprint(kept))
	b.click(row("lr-0.1") + " button")
	b.awaitText("#details", described.Result.WeightsSHA256)
	b.awaitText("#details", rmse)
	b.awaitText("#details .source", "lr = 0.1")
	b.press(kb.Escape)
	b.await(row("lr-0.1")+" button", "e === document.activeElement && document.getElementById('details').hidden")

	// The chart has one point here. Its dot covers 20 pixels, and the diamond more.
	b.await("body", fmt.Sprintf(`location.hash = "only=runs/lr-0.1&smoothing=0&steps=%d-%d"`, kept-4, kept+4))
	b.awaitChart("validation/rmse", rmse+" "+rmse)
	assert.Greater(t, evaluate[int](b, card("validation/rmse")+" .plot", painted("lr-0.1", 0.4, 0.6)), 35)
	b.point(card("validation/rmse")+" .u-over", 0.5, 0.5)
	b.awaitText(card("validation/rmse")+" .reading", "lr-0.1 ◆ kept"+rmse)
}

func TestSlowTheStatesOfRealRunsAreTrue(t *testing.T) {
	d := newDesk(t)
	d.Write("runs/notes.txt", "a stray file")
	failure := d.train("runs/diverged", "optimizer.kind=sgd", "optimizer.lr=1e30").Wait()
	require.Contains(t, failure.Stderr, "is not finite")
	trainer := d.train("runs/it's long", "epochs=1000000", "patience=0")
	trainer.Next("step")
	b, server := d.ui("runs/diverged", "runs/it's long", "runs/notes.txt", "runs")

	b.awaitState("diverged", failed, "bad")
	b.awaitText(row("diverged")+" .note", `step 2: replica 0: "0.bias" is not finite`)
	b.awaitState("long", training, "good")

	trainer.Signal(trainer.Cmd.Process.Pid, syscall.SIGSTOP)
	b.awaitState("long", stalled, "warning")
	b.awaitText(row("long")+" .note", "its trainer does not answer")
	write(t, filepath.Join(d.Path, "runs/new"), scalars(t, "validation/own", 1, 9, constant(4)))
	b.awaitChart("validation/own", "4 4")
	assert.Equal(t, "CSV of 1: run,tag,step,value runs/diverged,train/loss,1,1.1721651777625084", evaluate[string](b, card("train/loss")+" a",
		`fetch(e.href).then((response) => response.text()).then((text) => e.textContent + ": " + text.trim().replaceAll("\n", " "))`))
	trainer.Signal(trainer.Cmd.Process.Pid, syscall.SIGCONT)
	b.awaitState("long", training, "good")

	server.Signal(server.Cmd.Process.Pid, syscall.SIGSTOP)
	b.awaitText("#offline", "The server does not answer")
	b.awaitState("long", "unknown", "plain")
	b.awaitState("diverged", failed, "bad")
	b.awaitChart("validation/own", "4 4")
	server.Signal(server.Cmd.Process.Pid, syscall.SIGCONT)
	b.awaitState("long", training, "good")
	b.await("#offline", "e.hidden")

	trainer.Signal(trainer.Cmd.Process.Pid, syscall.SIGINT)
	_, command, _ := strings.Cut(strings.TrimSpace(trainer.Wait().Stderr), "to resume: ")
	b.awaitState("long", stopped, "warning")
	b.awaitText(row("long")+" .note", "last seen ")
	b.click(row("long") + " button")
	assert.Equal(t, `lockstep train --run 'runs/it'\''s long'`, command)
	b.awaitTexts("#details .command", command)
	b.awaitText("#details dl", "Last seen")

	require.NoError(t, server.Cmd.Process.Kill())
	b.awaitText("#offline", "The server does not answer")
}

func TestSlowTheFirstReleasesRunsOpen(t *testing.T) {
	b := browse(t, "details="+testbed.Path("internal/testing/compat/testdata/format1/finished"), testbed.Path("internal/testing/compat/testdata/format1"))
	b.awaitTexts("tbody .name", "finished,killed,matmul,own-model,program")
	b.awaitTexts("tbody .state", "finished,stopped,finished,finished,finished")
	b.awaitText("#details dl", "Kept weights")
	b.awaitTexts(row("matmul")+" .kept", "")
	b.awaitText("#details .timeline", "worker-1")
	b.await(card("train/loss")+" .plot", painted("killed", 0, 1)+" > 50")
}
