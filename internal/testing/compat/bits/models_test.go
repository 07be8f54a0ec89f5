package bits_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/testing/compat"
	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/language"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
	"github.com/lockstep/lockstep/train"
)

const (
	numbers = `data.train=orders.csv data.columns={note="ignore"} `
	words   = "data.train=notes.csv data.target=kind "
	prose   = "data.train=notes.csv model.kind=transformer model.width=12 model.heads=2 model.inner=10 data.validation_fraction=0.01 "
	images  = "data.train=images.npy data.train_labels=classes.npy steps=3 batch=7 replicas=3 optimizer.lr=0.01 "
)

// models are jobs as their --set arguments, named after their model.kind. Those with no length take their other keys from the data.
var models = map[string]string{
	"mlp on the digits":  "epochs=1",
	"mlp with no length": numbers + "data.target=kind replicas=2 batch=120",
	"mlp for regression": numbers + "data.target=price steps=12 replicas=5 batch=67 seed=3 model.hidden=[270,45] model.dropout=0.2 " +
		"optimizer.clip_norm=0.5 optimizer.warmup=3 optimizer.schedule=cosine optimizer.weight_decay=0.1 summaries.every={gradients=2,weights=6}",
	"mlp that stops early":  numbers + "data.target=returned epochs=40 patience=2 batch=50 optimizer.lr=0.05 loss.balance=true",
	"mlp on arrays":         "data.train=pixels.npy data.train_labels=labels.npy epochs=2 batch=32",
	"linear":                numbers + "data.target=kind model.kind=linear epochs=3 batch=40 loss.class_weights={b=3}",
	"linear with no length": numbers + "data.target=returned model.kind=linear replicas=1 batch=120",
	"linear for regression": numbers + "data.target=price model.kind=linear steps=9 batch=40 optimizer.kind=sgd optimizer.momentum=0.9 " +
		"optimizer.lr=0.05 optimizer.schedule=step optimizer.step_size=4",
	"text":                       words + "epochs=2 batch=32 model.dropout=0.1 model.embedding=24",
	"text with no length":        words + "replicas=2",
	"text with other columns":    "data.train=orders.csv data.target=returned epochs=2 batch=32 model.hidden=[20]",
	"transformer":                prose + "model.layers=2 model.kv_heads=1 model.context=35 steps=2 batch=3 replicas=2 optimizer.clip_norm=0.5",
	"transformer with LoRA":      prose + "model.layers=1 model.context=8 model.lora=2 steps=3 batch=2 replicas=4 optimizer.lr=0.05",
	"mlp in bfloat16":            numbers + "data.target=price steps=6 replicas=7 batch=40 model.hidden=[70,45] gradient_dtype=bfloat16",
	"text in bfloat16":           words + "steps=4 batch=32 replicas=3 gradient_dtype=bfloat16",
	"transformer in bfloat16":    prose + "model.layers=1 model.context=8 steps=2 batch=4 replicas=4 optimizer.clip_norm=0.5 gradient_dtype=bfloat16",
	"resnet in bfloat16":         images + "model.kind=resnet model.channels=[8,5] gradient_dtype=bfloat16",
	"cnn":                        images + "model.kind=cnn model.channels=[9,8] model.hidden=[7] model.dropout=0.1 data.flip=true data.shift=1",
	"cnn for regression":         images + "model.kind=cnn model.channels=[3] model.hidden=[] data.train_labels=shades.npy",
	"resnet":                     images + "model.kind=resnet model.channels=[8,5] patience=1 optimizer.clip_norm=0.5 optimizer.weight_decay=0.1",
	"resnet with the large stem": images + "model.kind=resnet model.stem=7x7 model.channels=[4,9] model.blocks=[1,2] model.freeze=['bn1.*']",
}

// writeData makes the jobs' files in the working folder. The table has every kind of column, and missing values.
func writeData(t *testing.T) {
	t.Helper()
	source := rand.NewPCG(12, 0)
	below := func(limit uint64) uint64 { return source.Uint64() % limit }
	vocabulary := strings.Fields("late damp small large wrong colour fine quick cheap broken soft bright thin warm parcel strap")
	orders, notes := []byte("price,weight,region,ordered,note,kind,returned\n"), []byte("note,kind\n")
	for range 150 {
		kind, weight := below(3), fmt.Sprint(below(900)+100)
		if below(10) == 0 {
			weight = ""
		}
		note := vocabulary[kind]
		for range 4 + below(6) {
			note += " " + vocabulary[below(uint64(len(vocabulary)))]
		}
		orders = fmt.Appendf(orders, "%d.%02d,%s,%s,2024-%02d-%02d,%s,%c,%t\n", 20*kind+below(40), below(100), weight,
			[]string{"north", "south", "east", "west"}[kind+below(2)], 1+below(12), 1+below(28), note, 'a'+rune(kind), kind+below(4) == 0)
		notes = fmt.Appendf(notes, "%s,%c\n", note, 'a'+rune(kind))
	}
	testbed.Folder{T: t, Path: "."}.WriteStripes(15, 9, 10, 3)
	var pixels, labels bytes.Buffer
	require.NoError(t, tensorio.WriteNPY(&pixels, must(tensor.Cast(must(tensor.FromSlice(indices(13, 90*36, 256), 90, 6, 6)), tensor.Uint8))))
	require.NoError(t, tensorio.WriteNPY(&labels, must(tensor.FromSlice(indices(14, 90, 4)))))
	for name, content := range map[string][]byte{"orders.csv": orders, "notes.csv": notes, "pixels.npy": pixels.Bytes(), "labels.npy": labels.Bytes()} {
		require.NoError(t, os.WriteFile(name, content, 0o666))
	}
}

// trained returns a line for the weights, the whole state, the metrics, each tag and the predictions for the training data.
func trained(t *testing.T, sets []string) []string {
	t.Helper()
	job, _, err := train.ReadJob("", sets)
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "run")
	result, err := cluster.Run(t.Context(), cluster.Config{Job: job, Dir: dir, Threads: 2}, train.Factory())
	require.NoError(t, err)
	lines := []string{
		fmt.Sprintf("step %d of %d, weights_sha256 %s", result.Step, job.Steps, result.WeightsSHA256),
		"state " + checksum(result.State),
	}
	for tag, value := range result.Metrics {
		lines = append(lines, fmt.Sprint("metric ", tag, " ", value))
	}
	series := map[string][]byte{}
	for _, point := range result.Points {
		series[point.Tag] = fmt.Appendf(series[point.Tag], "%d %x\n", point.Step, must(point.Value.MarshalBinary()))
	}
	for tag, points := range series {
		if !strings.HasPrefix(tag, "system/") {
			lines = append(lines, fmt.Sprintf("summary %s %.8x", tag, sha256.Sum256(points)))
		}
	}
	for _, input := range job.Inputs {
		if input.Name == "data.train" && slices.Contains(sets, "model.kind=transformer") {
			lines = append(lines, "text "+generated(t, dir))
		} else if input.Name == "data.train" {
			lines = append(lines, "predictions "+predictions(t, dir, input.Path))
		}
	}
	return lines
}

func generated(t *testing.T, run string) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, must(language.Load(run)).Generate(t.Context(), &text, "late", language.Options{Tokens: 40, Temperature: 0.1, TopK: 30, Seed: 1}))
	return fmt.Sprintf("%+q", &text)
}

func predictions(t *testing.T, run, path string) string {
	t.Helper()
	var text []byte
	_, err := must(train.Load(run)).PredictFile(bytes.NewReader(must(os.ReadFile(path))), path, func(rows []train.Prediction) error {
		for _, row := range rows {
			text = fmt.Appendln(text, row.Label, row.Value, row.Probabilities)
		}
		return nil
	})
	require.NoError(t, err)
	require.NotEmpty(t, text)
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

func TestModelsKeepTheirBits(t *testing.T) {
	t.Chdir(t.TempDir())
	writeData(t)
	var lines []string
	for name, sets := range models {
		for _, line := range trained(t, strings.Fields(sets)) {
			lines = append(lines, name+": "+line)
		}
	}
	compat.Pin(t, "bits-models.txt", lines)
}

func TestEveryBuiltInModelHasACase(t *testing.T) {
	var covered []string
	for name := range models {
		covered = append(covered, strings.Fields(name)[0])
	}
	// Only the refusal of an unknown kind lists them all.
	_, _, err := train.ReadJob("", []string{"model.kind=?"})
	require.Error(t, err)
	kinds := regexp.MustCompile(`"(\w+)"`).FindAllStringSubmatch(err.Error(), -1)
	require.GreaterOrEqual(t, len(kinds), 3, err)
	for _, kind := range kinds {
		assert.Truef(t, slices.Contains(covered, kind[1]), "add a job for the model %s to models", kind[0])
	}
}
