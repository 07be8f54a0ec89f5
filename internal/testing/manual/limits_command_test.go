//go:build slow && linux

package manual

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

// A capped folder runs lockstep with 1 GiB and 60 s of CPU time for each process.
type capped struct {
	testbed.Folder
	bin string
}

// lockstep returns the last line of a refusal. Any other failure fails the test.
func (f capped) lockstep(args ...string) error {
	f.T.Helper()
	o := f.Start("prlimit", append([]string{"--data=1073741824", "--cpu=60", filepath.Join(f.bin, "lockstep")}, args...)...).Wait()
	if o.Status == 0 {
		return nil
	}
	last := o.Stderr[strings.LastIndex(strings.TrimSpace(o.Stderr), "\n")+1:]
	require.Truef(f.T, o.Status == 2 && strings.HasPrefix(last, "lockstep: "), "status %d: %.2000s", o.Status, o.Stderr)
	return errors.New(last)
}

// train runs one step of a small job, on the digits unless the keys name other data.
func (f capped) train(keys ...string) error {
	f.T.Helper()
	args := []string{"train", "--set", "steps=1", "--set", "model.hidden=[1]"}
	for _, key := range keys {
		args = append(args, "--set", key)
	}
	return f.lockstep(args...)
}

func (f capped) trainOnTable(content string, keys ...string) error {
	f.T.Helper()
	f.Write("table.csv", content)
	return f.train(append([]string{"data.train=table.csv", "data.target=label"}, keys...)...)
}

func (f capped) trainJob(source string) error {
	f.T.Helper()
	f.Write("job.toml", source)
	return f.lockstep("train", "job.toml")
}

// trainIgnoring trains a job file with six keys, and one more for each column.
func (f capped) trainIgnoring(columns []string) error {
	f.T.Helper()
	f.Write("table.csv", table(strings.Join(columns, ",")+",x,label", 20, func(i int) string { return strings.Repeat(",", len(columns)) + numbered(i) }))
	job := "steps = 1\n[data]\ntrain = 'table.csv'\ntarget = 'label'\n[data.columns]"
	return f.trainJob(table(job, len(columns), func(i int) string { return columns[i] + " = 'ignore'" }))
}

func (f capped) npyHeader(dtype tensor.DType, dims ...int) string {
	var header strings.Builder
	_, err := tensorio.NewNPYWriter(&header, dtype, dims...)
	require.NoError(f.T, err)
	return header.String()
}

// zeros makes an NPY file that takes no room on disk.
func (f capped) zeros(name string, dtype tensor.DType, rows, width int) {
	header := f.npyHeader(dtype, rows, width)
	f.Write(name, header)
	require.NoError(f.T, os.Truncate(filepath.Join(f.Path, name), int64(len(header)+rows*width*dtype.Size())))
}

// swelling returns a gzip file of a head and then copies of a piece, which is compressed only once.
func (f capped) swelling(head, piece string, copies int) string {
	pack := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := w.Write([]byte(text))
		require.NoError(f.T, errors.Join(err, w.Close()))
		return packed.String()
	}
	return pack(head) + strings.Repeat(pack(piece), copies)
}

// setting tries a key, whose value is the %d of the first format.
func setting(format string, others ...string) trial {
	return func(f capped, n int) error { return f.train(append(others, fmt.Sprintf(format, n))...) }
}

// trainOnText runs one step of a tiny transformer.
func (f capped) trainOnText(name, content string, keys ...string) error {
	f.T.Helper()
	f.Write(name, content)
	args := []string{"train", "--data", name}
	for _, key := range append([]string{"data.task=language", "steps=1", "batch=1", "model.layers=1", "model.width=2", "model.inner=1"}, keys...) {
		args = append(args, "--set", key)
	}
	return f.With("XDG_CACHE_HOME=" + f.Path).lockstep(args...)
}

func (f capped) With(env ...string) capped { return capped{f.Folder.With(env...), f.bin} }

// textSetting is [setting] for a language job.
func textSetting(format string, others ...string) trial {
	return func(f capped, n int) error {
		return f.trainOnText("text.txt", "A short text.", append(others, fmt.Sprintf(format, n))...)
	}
}

// trainOnImages runs one step of a tiny resnet, on a folder with this file in it.
func (f capped) trainOnImages(content string, keys ...string) error {
	f.T.Helper()
	f.Write("photos/a/1.png", content)
	f.Write("photos/b/1.png", picture(f.T, 2, 2))
	args := []string{"train", "--data", "photos"}
	for _, key := range append([]string{"steps=1", "data.image_size=2", "model.channels=[1]"}, keys...) {
		args = append(args, "--set", key)
	}
	return f.With("XDG_CACHE_HOME=" + f.Path).lockstep(args...)
}

// imageSetting is [setting] for a folder of images.
func imageSetting(format string, others ...string) trial {
	return func(f capped, n int) error {
		return f.trainOnImages(picture(f.T, 2, 2), append(others, fmt.Sprintf(format, n))...)
	}
}

func flagOfTrain(name string) trial {
	return func(f capped, n int) error { return f.lockstep("train", "--set", "steps=1", name, strconv.Itoa(n)) }
}

func numbered(i int) string { return fmt.Sprintf("%d.5,%d", i%7, i%2) }

func sentences(i int) string { return fmt.Sprintf("some words about number %d,%d", i, i%2) }

var commandLimits = map[string]limit{
	"Rows to train or validate on": {tooCostly: true, refusal: "rows, and the limit is {}", try: func(f capped, n int) error {
		f.zeros("x.npy", tensor.Uint8, n, 1)
		return f.lockstep("train", "--set", "data.train=x.npy", "--set", "data.train_labels=x.npy")
	}},
	"Files of a table": {refusal: "more than {} files", try: func(f capped, n int) error {
		for i := range n {
			f.Write(fmt.Sprintf("parts/%d.csv", i), "x,label\n"+numbered(i)+"\n")
		}
		return f.train("data.train=parts", "data.target=label")
	}},
	"Values in a row of an array": {tooCostly: true, refusal: "values in a row, and the limit is {}", try: func(f capped, n int) error {
		f.zeros("x.npy", tensor.Uint8, 2, n)
		f.zeros("y.npy", tensor.Uint8, 2, 1)
		return f.lockstep("train", "--set", "data.train=x.npy", "--set", "data.train_labels=y.npy")
	}},
	"Columns of a table": {tooCostly: true, refusal: "line 1: has more than {} cells", try: func(f capped, n int) error {
		return f.trainOnTable("label" + strings.Repeat(",", n-1) + "\n1,2\n")
	}},
	"A row of a table": {refusal: "a row is longer than", try: func(f capped, n int) error {
		return f.trainOnTable(table("text,label", 200, sentences) + strings.Repeat("a few w ", n/8)[:n-3] + ",1\n")
	}},
	"Lines above a header": {refusal: "has no column", try: func(f capped, n int) error {
		return f.trainOnTable(strings.Repeat("A title, and more\n", n) + table("x,label", 20, numbered))
	}},
	"Classes": {refusal: "more than {} different labels", try: func(f capped, n int) error {
		content := table("x,label", 2*n, func(i int) string { return fmt.Sprintf("%d.5,c%d", i%7, i%n) })
		return f.trainOnTable(content, "data.validation_fraction=0")
	}},

	"A job file": {refusal: "too large for a job file", try: func(f capped, n int) error {
		const job = "steps = 1\n[data]\ntrain = 'builtin:digits'\ntarget = 'digit'\n"
		return f.trainJob(job + strings.Repeat("#", n-len(job)))
	}},
	"Keys in a job file": {refusal: "more than {} keys", try: func(f capped, n int) error {
		return f.trainIgnoring(names(n - 6))
	}},
	"Bytes in a key, with its tables": {refusal: "longer than {} bytes", try: func(f capped, n int) error {
		return f.trainIgnoring([]string{strings.Repeat("c", n-len("data.columns."))})
	}},
	"`replicas`":         {refusal: "to {}", try: setting("replicas=%d", "batch=4096")},
	"`batch`":            {refusal: "to {}", try: setting("batch=%d")},
	"`epochs`":           {refusal: "to {}", try: setting("epochs=%d", "patience=1", "optimizer.lr=0")},
	"`patience`":         {refusal: "to {}", try: setting("patience=%d")},
	"`steps`":            {refusal: "to {}", try: setting("steps=%d", "patience=1", "optimizer.lr=0")},
	"`optimizer.warmup`": {refusal: "to {}", try: setting("optimizer.warmup=%d")},
	"`summaries.every`":  {refusal: "to {}", try: setting("summaries.every.default=%d")},
	"`data.text_buckets`": {refusal: "to {}", try: func(f capped, n int) error {
		return f.trainOnTable(table("text,label", 200, sentences), fmt.Sprintf("data.text_buckets=%d", n), "model.embedding=1", "optimizer.kind=sgd")
	}},
	"Hidden layers": {refusal: "to {} layers", try: func(f capped, n int) error {
		return f.train("model.hidden=[" + strings.Repeat("2,", n) + "]")
	}},
	"A layer's width, and `model.embedding`": {refusal: "to {}", try: func(f capped, n int) error {
		return f.trainOnTable(table("x,label", 20, numbered), fmt.Sprintf("model.hidden=[%d]", n), "replicas=1", "batch=1", "data.validation_fraction=0")
	}},
	"Parameters of a built-in model": {tooCostly: true, refusal: "parameters on this data, and the limit is {}", try: func(f capped, n int) error {
		return f.train(fmt.Sprintf("model.hidden=[16384, %d]", n/16384))
	}},
	"A replica's rows times the sum of the layers' widths": {refusal: "the limit for this model is", try: func(f capped, n int) error {
		const width = 1 << 20 // with the one input and the two outputs
		err := f.trainOnTable(table("x,label", 5000, numbered), fmt.Sprintf("model.hidden=[%d]", width-3), "replicas=1", fmt.Sprintf("batch=%d", (n+width-1)/width),
			"data.validation_fraction=0", "patience=1")
		if err != nil && strings.Contains(err.Error(), "patience needs rows") { // the next check, which spares the memory
			return nil
		}
		return err
	}},

	"Pixels in an image file": {tooCostly: true, refusal: "and {} in all", try: func(f capped, n int) error {
		const side = 1 << 14
		header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), side), uint32(n+side-1)/side)
		header = append(header, 8, 0, 0, 0, 0) // grey, in 8 bits
		return f.trainOnImages("\x89PNG\r\n\x1a\n\x00\x00\x00\x0d" + string(binary.BigEndian.AppendUint32(header, crc32.ChecksumIEEE(header))) + "\x00\x00\x00\x00IDAT")
	}},
	"A side of an image file": {refusal: "the limit is {} on a side", try: func(f capped, n int) error { return f.trainOnImages(picture(f.T, 1, n)) }},
	"`data.image_size`":       {refusal: "to {}", try: imageSetting("data.image_size=[%d, 16]")},
	"Widths in `model.channels`": {refusal: "to {} widths", try: func(f capped, n int) error {
		return f.trainOnImages(picture(f.T, 2, 2), "model.channels=["+strings.Repeat("2,", n)+"]")
	}},
	"A width in `model.channels`":           {refusal: "to {}", try: imageSetting("model.channels=[%d]", "model.kind=cnn")},
	"Blocks of a `resnet`, over all stages": {refusal: "to {}", try: imageSetting("model.blocks=%d")},

	"A line of JSON Lines": {tooCostly: true, refusal: "line 1 is longer than", try: func(f capped, n int) error {
		return f.trainOnText("text.jsonl", f.swelling(`{"text": "`, strings.Repeat("a", 1<<20), n>>20))
	}},
	"`model.context`": {tooCostly: true, refusal: "to {}", try: textSetting("model.context=%d")},
	"`model.layers`":  {refusal: "to {}", try: textSetting("model.layers=%d", "model.lora=1", "patience=1")},
	"`model.width`":   {refusal: "to {}", try: textSetting("model.width=%d", "model.heads=1", "model.head_size=2")},
	"Parameters of a new transformer": {tooCostly: true, refusal: "the limit for a new model is {}", try: func(f capped, n int) error {
		return textSetting("model.inner=%d", "model.width=4096")(f, n/4096/3)
	}},
	"A replica's tokens times a transformer's activations for each": {tooCostly: true, refusal: "activations, and the limit is {}", try: func(f capped, n int) error {
		const inner = 1 << 18
		return f.trainOnText("text.txt", strings.Repeat("text ", 1000), fmt.Sprintf("model.inner=%d", inner), fmt.Sprintf("model.context=%d", n/inner/3+1))
	}},

	"`--workers` and `--min-workers`": {tooCostly: true, refusal: "from 1 to {}", try: flagOfTrain("--workers")},
	"`--threads`":                     {refusal: "from 1 to {}", try: flagOfTrain("--threads")},
	"Entries of a matmul's products, before any sum": {tooCostly: true, refusal: "the limit of {} entries", try: func(f capped, n int) error {
		f.zeros("a.npy", tensor.Float32, n>>22+1, 1)
		f.zeros("b.npy", tensor.Float32, 1, 1<<22)
		return f.lockstep("matmul", "a.npy", "b.npy", "-o", "c.npy")
	}},
	"Charts of one `plot`": {refusal: "more than {} charts", try: func(f capped, n int) error {
		require.NoError(f.T, f.lockstep("train", "--run", "run", "--set", "steps=1", "--set", "model.hidden=["+strings.Repeat("2,", n)+"]"))
		return f.lockstep("plot", "run", "--tag", "layer*")
	}},
}
