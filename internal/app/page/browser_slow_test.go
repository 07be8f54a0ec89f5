//go:build slow

package page

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/coordinator"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
	"github.com/lockstep/lockstep/summary"
	"github.com/lockstep/lockstep/tensor"
)

const (
	markup   = `<img class=injected src=x onerror="document.title='run'">`
	patience = time.Minute // only a failure waits this long
	loss     = `section[data-name="train/loss"]`
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func browse(t *testing.T, address string) browser {
	t.Helper()
	testbed.Need(t, "chromium")
	program, err := exec.LookPath("chromium")
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-gpu", "disable-quic", "disable-background-networking", "disable-component-update"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1400, 1400), chromedp.Navigate(address)))
	return browser{t, ctx}
}

// await waits until a JavaScript expression holds of e, the first element that selector finds.
func (b browser) await(selector, expression string) {
	b.t.Helper()
	script := fmt.Sprintf("(e => Boolean(e && (%s)))(document.querySelector(%q))", expression, selector)
	require.EventuallyWithT(b.t, func(c *assert.CollectT) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		assert.NoError(c, err)
		assert.True(c, holds)
	}, patience, 25*time.Millisecond, script)
}

func (b browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(selector, "!e.hidden && e.textContent.includes("+strconv.Quote(text)+")")
}

func (b browser) press(keys string) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// awaitLine waits until the chart of the loss has pixels in the colour of a run.
func (b browser) awaitLine(rgb string) {
	b.t.Helper()
	b.await(loss+" canvas", `e.width && e.getContext("2d").getImageData(0, 0, e.width, e.height).data.join().split(",`+rgb+`,255").length > 50`)
}

// heldRun trains for 60 steps, and stays in step 6 until release.
func heldRun(t *testing.T) (dir string, release func()) {
	t.Helper()
	gate, saved := make(chan struct{}), make(chan struct{})
	dir, release = t.TempDir(), sync.OnceFunc(func() { close(gate) })
	markSaved := sync.OnceFunc(func() { close(saved) })
	config := cluster.Config{Dir: dir, Workers: 2, Replicas: 4, Steps: 60, Job: store.Job{CheckpointEvery: time.Nanosecond}, Logger: slog.New(slog.DiscardHandler)}
	config.OnEvent = func(e coordinator.Event) {
		if e.Kind == coordinator.Checkpoint {
			markSaved()
		}
	}
	var running sync.WaitGroup
	running.Go(func() {
		defer markSaved()
		_, err := cluster.Run(t.Context(), config, func(replica.Spec) (replica.Program, error) {
			return replica.Program{State: replica.Tensors{"w": tensor.Scalar(1.0)}, Compute: func(c *replica.Context) error {
				if c.Step == 6 {
					<-gate
				}
				c.Summary.In("train").Scalar("loss", 1/float64(c.Step))
				return nil
			}}, nil
		})
		assert.NoError(t, err)
	})
	t.Cleanup(running.Wait)
	t.Cleanup(release)
	<-saved
	return dir, release
}

func TestSlowThePageFollowsARunToItsEndAndTheServerToIts(t *testing.T) {
	dir, release := heldRun(t)
	server := httptest.NewServer(serve(t, dir))
	defer server.Close()
	b := browse(t, server.URL)
	b.awaitText(".state", "training")
	b.await(loss+" .plot", "e.dataset.points === '5'")
	b.awaitText(loss, "0.2 at step 5")
	b.awaitText(".timeline svg", "worker-")

	release()
	b.awaitText(".run", "The run has ended.")
	b.await(loss+" .plot", "e.dataset.points === '60'")
	b.awaitLine("37,99,235")
	b.awaitText(".timeline svg", "checkpoint at step 60")

	require.NoError(t, os.RemoveAll(dir))
	b.awaitText(".run", "The run has gone")
	b.await("#offline", "e.hidden")
	server.Close()
	b.awaitText("#offline", "The server has gone")
	b.awaitLine("37,99,235")
}

func TestSlowThePageKeepsTextAsTextAndAnswersToTheKeyboard(t *testing.T) {
	first := write(t, t.TempDir(), func(w *store.Writer) {
		scalars(t, "train/loss", 1, 8000, func(step int64) float64 { return float64(step) })(w)
		scalars(t, "z/diverged", 1, 3, constant(math.NaN()))(w)
		scalars(t, "z/loss", 1, 200, func(step int64) float64 { return math.Pow(10, float64(4*step-330)) })(w)
		require.NoError(t, w.Record(1, func(s summary.Scope) {
			s.In("z").Text("note", markup)
			s.In("z").Histogram("weights", tensor.Scalar(2.0))
		}))
		for _, kind := range []string{"worker_joined", "hosts", "worker_left"} {
			require.NoError(t, w.AddEvent(store.Event{Kind: kind, Step: 1, Worker: markup, Detail: "0-3"}))
		}
	})
	second := write(t, t.TempDir(), scalars(t, "train/loss", 1, 8000, constant(3000)))
	server := httptest.NewServer(Handler([]Run{open(t, markup, first), open(t, "second", second)}))
	defer server.Close()
	b := browse(t, server.URL)

	b.awaitLine("37,99,235")
	b.awaitLine("217,115,13")
	b.awaitText(`section[data-name="z/diverged"]`, "NaN at step 1")
	b.await(".ridges polyline", "e.points.length > 2")
	b.awaitText(".run", "stopped before its end")
	// The store takes no tag with markup, so the page's own modules are given one.
	b.await("body", fmt.Sprintf(`import("/groups.js").then(({Groups}) => new Groups({filter: ""}).update(
		[{problem: "none to fetch", tags: [{kind: "scalar", name: "zz" + %q + "/x"}]}]))`, markup))
	for _, selector := range []string{"h2", ".timeline", ".events", ".notes", ".legend", ".group:last-child summary", ".group:last-child h3"} {
		b.awaitText(selector, markup)
	}
	b.await("body", "!e.querySelector('.injected')")

	b.press("/loss")
	b.await(`section[data-name="z/note"]`, "e.hidden")
	b.press("\t\t ")
	b.await(loss+" .plot", "e.dataset.scale === 'log'")
	b.await(`section[data-name="z/loss"] .plot`, "e.dataset.scale === 'log'")
	// Each run has a tick box and three folds. Then come the group and its chart.
	b.press("\t\t\t\t\t\t\t\t\t\t")
	b.await(loss+" .plot", "e === document.activeElement")
	b.press("++++")
	b.awaitText("#whole", "Steps 3,750 to 4,250")
	b.await(loss+" .plot", "e.dataset.points === '501'")
	b.press(kb.ArrowLeft)
	b.awaitText(loss, "4240 at step 4,240")
	b.press("0")
	b.await(loss+" .plot", "e.dataset.points > 1000")
}
