package data

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/lockstep/lockstep/tensor"
	"github.com/lockstep/lockstep/tensorio"
)

func generate(head string, rows int, row func(i int) string) string {
	var table strings.Builder
	table.WriteString(head + "\n")
	for i := range rows {
		table.WriteString(row(i) + "\n")
	}
	return table.String()
}

func load(t *testing.T, content string, options Options) *Dataset {
	t.Helper()
	d, err := Load(Config{Train: file("t.csv", content), Options: options})
	require.NoError(t, err)
	return d
}

func TestEachColumnIsDecidedAndCanBeOverruled(t *testing.T) {
	content := generate("CustomerID,n,paid,income,city,same,joined,notes,review,ref,y", 400, func(i int) string {
		return fmt.Sprintf("%d,%d,%d,%d,c%d,7,%s,%s,it was fine on day %d,R-%d,%d", 500+i/2, i+1, i%90, 1+100000/(i+1), i%40,
			time.Unix(int64(i)*3*cell.Day, 0).UTC().Format("02/01/2006"), map[bool]string{true: fmt.Sprint("call back at ", i)}[i%20 == 0], i, i/2, i%2)
	})
	assert.Equal(t, []string{
		`target "y": classification, 2 classes`,
		`column "city": category, 40 values`,
		`column "CustomerID": left out, an identifier; its values repeat, so to learn from them set data.columns.CustomerID = "embedding"`,
		`column "income": number, with its logarithm for a heavy tail`,
		`column "joined": date`,
		`column "n": left out, an identifier`,
		`column "notes": left out, sparse notes`,
		`column "paid": number`,
		`column "ref": left out, an identifier; its values repeat, so to learn from them set data.columns.ref = "embedding"`,
		`column "review": text, as hashed words and word pairs`,
		`column "same": left out, constant`,
	}, load(t, content, Options{Target: "y"}).Notes)
	notes := load(t, content, Options{Target: "y", Task: Regression, Columns: map[string]string{"customerid": "category", "city": "ignore"}}).Notes
	assert.Equal(t, []string{
		`target "y": regression, mean 0.5 and standard deviation 0.5`,
		`column "city": left out, as data.columns says`, `column "CustomerID": category, 200 values`,
	}, notes[:3])
}

func TestTheTargetDecidesTheTask(t *testing.T) {
	for name, c := range map[string]struct {
		value   func(i int) any
		classes int
	}{
		"cylinders":    {func(i int) any { return 4 + i%3*2 }, 3},
		"letter codes": {func(i int) any { return i % 26 }, 26},
		"counts":       {func(i int) any { return 300 / (i + 1) }, 0},
		"measurements": {func(i int) any { return float64(i%7) / 2 }, 0},
	} {
		d := load(t, generate("x,y", 300, func(i int) string { return fmt.Sprint(i%11, ",", c.value(i)) }), Options{Target: "y"})
		assert.Len(t, d.Encoder.Classes(), c.classes, name)
	}
}

func TestASavedEncoderStreamsTheTrainingRowsAgain(t *testing.T) {
	penguins := contentOf(t, penguinsFile)
	for _, target := range []string{"sex", "body_mass_g"} {
		d := load(t, penguins, Options{Target: target, Columns: map[string]string{"island": "text"}})
		saved, err := json.Marshal(d.Encoder)
		require.NoError(t, err)
		_, err = encode.Parse(strings.ReplaceAll(string(saved), `"scale":`, `"scale":-`))
		require.Error(t, err)
		e := reloaded(t, d.Encoder)
		rows, err := Open(e, stream.File{Name: "p", Content: bytes.NewBufferString(gzipped(t, penguins))}, nil, true)
		require.NoError(t, err)
		var want, got encode.Batch
		require.NoError(t, d.Train.Gather(&want, sample.InOrder(d.Train.Len())))
		_, err = rows.Next(&got, 1000)
		require.NoError(t, err)
		assertSameBatch(t, want, got)
		assert.Contains(t, strings.Join(d.Notes, "\n"), rows.Warnings()[0])
		_, err = rows.Next(&got, 1000)
		require.ErrorIs(t, err, io.EOF)
	}
}

func TestMissingIsFlaggedAndUnseenIsUnknownWithOneWarning(t *testing.T) {
	e := load(t, "n,c,y\n1,caf\xe9,a\n3,tea,b\n-9,tea,b\n", Options{Target: "y", Missing: []string{"-9"}, Encoding: "windows-1252"}).Encoder
	var b encode.Batch
	warnings, err := e.Encode(&b, map[string]string{"N": "4", "c": "CAFE\u0301"}, map[string]string{"n": "", "c": "milk"}, map[string]string{"n": "2", "c": "gin"})
	require.NoError(t, err)
	assert.Equal(t, []float32{1, 0, 2, 0, 0, 0, 0, 1, 0, 0, 0, 0}, b.Features)
	assert.Equal(t, []string{`column "c": a category unseen or rare in training, such as "milk", counts as unknown in 2 rows`}, warnings)
}

func TestNPYArraysLoadAndStream(t *testing.T) {
	npy := func(dims []int, values ...float64) string {
		var content bytes.Buffer
		array, err := tensor.FromSlice(values, dims...)
		require.NoError(t, err)
		require.NoError(t, tensorio.WriteNPY(&content, array))
		return content.String()
	}
	x, y := npy([]int{3, 2, 1}, 1, 2, 3, 4, 5, 6), npy([]int{3}, 0.5, 1.5, 4)
	d, err := Load(Config{Train: file("x", gzipped(t, x)), TrainLabels: oneFile("y", y)})
	require.NoError(t, err)
	var want, got encode.Batch
	require.NoError(t, d.Train.Gather(&want, []int32{0, 1}))
	assert.Equal(t, []float32{1, 2, 3, 4}, want.Features)
	target := d.Encoder.Targets()[0]
	assert.InDelta(t, 1.5, float64(want.Targets[1])*target.Scale+target.Center, 1e-6)
	rows, err := Open(d.Encoder, stream.File{Name: "x", Content: strings.NewReader(x)}, strings.NewReader(y), true)
	require.NoError(t, err)
	_, err = rows.Next(&got, 2)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
