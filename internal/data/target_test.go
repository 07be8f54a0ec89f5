package data

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadAny(t *testing.T, config Config) *Dataset {
	t.Helper()
	config.AnyTargets = true
	d, err := Load(config)
	require.NoError(t, err)
	return d
}

func gather(s Set) (b encode.Batch) {
	_ = s.Gather(&b, sample.InOrder(s.Len())) // A failure leaves rows out, which every caller sees.
	return b
}

func reloaded(t *testing.T, e *encode.Encoder) *encode.Encoder {
	t.Helper()
	saved, err := json.Marshal(e)
	require.NoError(t, err)
	e, err = encode.Parse(string(saved))
	require.NoError(t, err)
	return e
}

// evaluated returns the rows of a file as eval reads them, with an Encoder that has been saved.
func evaluated(t *testing.T, e *encode.Encoder, content string, labels io.Reader) (b encode.Batch, warnings []string) {
	t.Helper()
	rows, err := Open(reloaded(t, e), stream.File{Name: "e", Content: strings.NewReader(content)}, labels, true)
	require.NoError(t, err)
	_, err = rows.Next(&b, 1000)
	require.NoError(t, err)
	return b, rows.Warnings()
}

// assertSameBatch compares text, in which NaN equals NaN.
func assertSameBatch(t *testing.T, want, got encode.Batch) {
	t.Helper()
	text := func(b encode.Batch) string {
		return fmt.Sprint(b.Rows, b.Features, b.Words, b.WordSplits, b.IDs, b.Labels, b.Targets, b.Weights)
	}
	assert.Equal(t, text(want), text(got))
}

func TestSeveralTargetsAreEachDecidedAndMayBeMissing(t *testing.T) {
	const untargeted = `1 row without a target left out: 1 with "NA"`
	const table = "x,price,spam,rare,always,kind,flag\n" +
		"1,1.5,Yes,0,TRUE,pear,Y\n" +
		"2,-,no,0,true,apple,n\n" +
		"9,-,NA,-,,,\n" +
		"1,2.5,,0,TRUE,-,y\n" +
		"2,0.5,YES,-,TRUE,pear,N\n"
	d := loadAny(t, Config{
		Train: file("t.csv", table), Validation: file("v.csv", "X;Kind;price;spam;rare;always;flag\n1;plum;1,5;no;1;False;y\n"),
		Options: Options{Targets: []string{"spam", "PRICE", "rare", "always", "kind", "flag"}},
	})
	assert.Equal(t, []encode.Target{
		{Name: "spam", Classes: []string{"no", "Yes"}},
		{Name: "price", Scaling: encode.Scaling{Center: 1.5, Scale: math.Sqrt(2.0 / 3)}},
		{Name: "rare", Classes: []string{"0", "1"}},
		{Name: "always", Classes: []string{"false", "TRUE"}},
		{Name: "kind", Classes: []string{"-", "apple", "pear"}},
		{Name: "flag", Classes: []string{"n", "Y"}},
	}, d.Encoder.Targets())
	assert.False(t, d.Encoder.SingleTarget())
	b := gather(d.Train)
	assert.Equal(t, []float32{-1, 1, -1, 1}, b.Features)
	assert.Equal(t, "[1 0 0 1 2 1 0 NaN 0 1 1 0 NaN 1.2247449 0 1 0 1 1 -1.2247449 NaN 1 2 0]", fmt.Sprint(b.Targets))
	assert.Empty(t, b.Labels)
	assert.Equal(t, "[0 0 1 0 NaN 1]", fmt.Sprint(gather(d.Validation).Targets))
	assert.Subset(t, d.Notes, []string{
		`target "spam": classification, 2 classes, 1 missing`, untargeted,
		`warning: in validation, target "kind": a label unseen in training, such as "plum", counts as missing in 1 row`,
	})
	again, warnings := evaluated(t, d.Encoder, table, nil)
	assertSameBatch(t, b, again)
	assert.Equal(t, []string{untargeted}, warnings)

	d = loadAny(t, Config{Train: file("t.csv", "x,a,b\n1,0,4\n2,1,8\n"), Options: Options{Targets: []string{"b", "a"}, Task: Regression}})
	assert.Equal(t, []float32{-1, -1, 1, 1}, gather(d.Train).Targets)
}

func TestALabelFileMayHoldSeveralTargets(t *testing.T) {
	const untargeted = `1 row without a target left out: 1 with "NaN"`
	nan := math.NaN()
	labels := idx(t, 0x0E, []float64{0, 0.5, nan, nan, nan, 1.5, 0, 2.5}, 4, 2)
	for _, features := range []string{idx(t, 0x0D, []float32{0, 9, 1, 0}, 4), idx(t, idxBytes, []byte{0, 9, 255, 0}, 4)} {
		config := Config{Train: file("x", features), TrainLabels: oneFile("y", labels)}
		d := loadAny(t, config)
		assert.Equal(t, []encode.Target{{Name: "y0", Classes: []string{"0", "1"}}, {Name: "y1", Scaling: encode.Scaling{Center: 1.5, Scale: math.Sqrt(2.0 / 3)}}}, d.Encoder.Targets())
		b := gather(d.Train)
		assert.Equal(t, []float32{0, 1, 0}, b.Features)
		assert.Equal(t, "[0 -1.2247449 NaN 0 0 1.2247449]", fmt.Sprint(b.Targets))
		again, warnings := evaluated(t, d.Encoder, features, strings.NewReader(labels))
		assertSameBatch(t, b, again)
		assert.Equal(t, []string{untargeted}, warnings)
		assert.Subset(t, d.Notes, warnings)

		config.ValidationFraction = 0.4
		d = loadAny(t, config)
		assert.ElementsMatch(t, []int32{0, 2, 3}, slices.Concat(d.Validation.rows, d.Train.rows))

		config.Validation, config.ValidationLabels, config.AnyTargets = config.Train, oneFile("w", features), true
		_, err := Load(config)
		assert.EqualError(t, err, "w: has 1 value in a row, but the training labels have 2")
	}
}

func TestWithoutATargetATableReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "size,weight\n1.5,-1000\n1.5,3000\n2.5,-1000\n2.5,3000\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, content := range map[string]string{
		"clean":           clean,
		"gzip":            gzipped(t, clean),
		"tabs":            replace(",", "\t"),
		"decimal commas":  replace(",", ";", ".", ","),
		"empty rows":      replace("\n", "\n\n,\n"),
		"trailing commas": replace("0\n", "0,\n"),
		"title":           "Fruit, by size, in 2024\nFruit,\n\n" + clean,
		"Excel's hint":    "sep=;\n" + replace(",", ";"),
		"R's row names":   strings.TrimSuffix(replace("\n", "\n\"r\","), `"r",`),
		"pandas's names":  replace("size,weight", "0,1"),
	} {
		t.Run(name, func(t *testing.T) {
			d := loadAny(t, Config{Train: file("t", content), Validation: file("v", content)})
			want := encode.Batch{Rows: 4, Features: []float32{-1, -1, -1, 1, 1, -1, 1, 1}, WordSplits: make([]int32, 5)}
			again, _ := evaluated(t, d.Encoder, content, nil)
			assert.Equal(t, []encode.Batch{want, want, want}, []encode.Batch{gather(d.Train), gather(d.Validation), again})
			assert.Empty(t, d.Encoder.Targets())
		})
	}
}

func TestAnArrayNeedsNoLabels(t *testing.T) {
	content := gzipped(t, idx(t, idxBytes, []byte{0, 255, 255, 0}, 2, 2))
	d := loadAny(t, Config{Train: file("x", content), Validation: file("v", content)})
	want := encode.Batch{Rows: 2, Features: []float32{0, 1, 1, 0}, WordSplits: make([]int32, 3)}
	again, _ := evaluated(t, d.Encoder, content, nil)
	assert.Equal(t, []encode.Batch{want, want, want}, []encode.Batch{gather(d.Train), gather(d.Validation), again})
	assert.Equal(t, []encode.Feature{{Name: "x0", Scale: 255}, {Name: "x1", Scale: 255}}, d.Encoder.Features())
	assert.ElementsMatch(t, []int32{0, 1}, sample.NewSampler(d.Train.Len(), d.Train.Label, 1, 2, 1).Rows(1, 0))

	_, err := Open(d.Encoder, stream.File{Name: "e", Content: strings.NewReader(content)}, strings.NewReader(content), true)
	assert.EqualError(t, err, "e: the model was trained without labels, so it takes none")
}

func TestBadTargetsNameTheCause(t *testing.T) {
	table, array, both := file("t", "x,a,b\n1,0,p\n2,1,q\n"), file("x", idx(t, 0x0D, []float32{1, 2}, 2)), Options{Targets: []string{"a", "b"}}
	nan := float32(math.NaN())
	for want, config := range map[string]Config{
		"are both set":                       {Train: table, Options: Options{Target: "a", Targets: []string{"b"}}},
		`lists "a" twice`:                    {Train: table, Options: Options{Targets: []string{"a", "a"}}},
		"has an empty name":                  {Train: table, Options: Options{Targets: []string{""}}},
		`t: has no column "bb"`:              {Train: table, Options: Options{Targets: []string{"a", "bb"}}},
		`"zzz"; line 1 names "x", "a", "b"`:  {Train: table, Options: Options{Targets: []string{"a", "zzz"}}},
		`besides the targets "a", "b", "x"`:  {Train: table, Options: Options{Targets: []string{"a", "b", "x"}}},
		`has a value in the target "b"`:      {Train: file("t", "x,a,b\n1,0,\n2,1,\n"), Options: both},
		`v: none of its labels, such as "7"`: {Train: table, Validation: file("v", "x,a,b\n1,7,\n"), Options: both},
		"t: line 1: holds numbers":           {Train: file("t", "5.1,3.5,setosa\n4.9,3.0,setosa\n")},
		"line 3: the header on line 1 has 2": {Train: file("t", "a,b\nx,y\nx,y,z\ny,x\ny,y\nx,x\n")},
		"t: the table is empty":              {Train: file("t", "")},
		"t: has only one column":             {Train: file("t", "a b\n1 2\n")},
		"the job has no target":              {Train: table, Options: Options{Task: Regression}},
		"needs data.train_labels":            {Train: array, Validation: array, ValidationLabels: array[0]},
		"needs data.validation_labels":       {Train: array, TrainLabels: array[0], Validation: array},
		"y: every label is NaN":              {Train: array, TrainLabels: oneFile("y", idx(t, 0x0D, []float32{nan, nan, nan, nan}, 2, 2))},
		`y: target "y1": is NaN in every`:    {Train: array, TrainLabels: oneFile("y", idx(t, 0x0D, []float32{0, nan, 1, nan}, 2, 2))},
		"y: row 2 holds NaN":                 {Train: array, TrainLabels: oneFile("y", idx(t, 0x0D, []float32{0, nan}, 2))},
	} {
		config.AnyTargets = true
		_, err := Load(config)
		assert.ErrorContains(t, err, want)
	}
	for want, options := range map[string]Options{"data.targets is for a model with its own task": both, "data.target is missing": {}} {
		_, err := Load(Config{Train: table, Options: options})
		assert.ErrorContains(t, err, want)
	}
}

func FuzzAnyTargets(f *testing.F) {
	f.Add("u,a,b\n7,yes,1.5\n8,,-\n", true)
	f.Add("Title\nu;a\n1,5;x\n2,5;y\n", false)
	f.Fuzz(func(t *testing.T, content string, withTargets bool) {
		config := Config{Train: file("t", content), ValidationFraction: 0.3, AnyTargets: true}
		if withTargets {
			config.Options = Options{Targets: []string{"a", "b"}, Columns: map[string]string{"u": encode.KindID}}
		}
		d, err := Load(config)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		b := gather(d.Train)
		require.Len(t, b.Targets, b.Rows*len(config.Targets))
		require.Len(t, b.Features, b.Rows*len(reloaded(t, d.Encoder).Features()))
	})
}
