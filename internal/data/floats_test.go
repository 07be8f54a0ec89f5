package data

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/data/cell"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// numberTable has a plain column, one with gaps, and one with a heavy tail.
func numberTable(t *testing.T) *encode.Encoder {
	table := generate("x10,X2,tail,y", 400, func(i int) string {
		return fmt.Sprint(i%2*2-1, ",", []string{"0.5", "-999", "7"}[i%3], ",", 1+100000/(i+1), ",", i%2)
	})
	return reloaded(t, load(t, table, Options{Target: "y", Missing: []string{"-999"}}).Encoder)
}

func TestFloatsGiveTheBitsOfTheSameCellsAsText(t *testing.T) {
	e := numberTable(t)
	require.Equal(t, []string{"tail", "X2", "x10"}, e.Columns())
	require.Equal(t, 5, e.Width())
	var want, got encode.Batch
	for _, row := range [][]float64{{0.1, 1.0 / 3, 1e30}, {math.NaN(), math.NaN(), math.NaN()}, {-999, -999, math.Copysign(0, -1)}} {
		cells := map[string]string{}
		for i, name := range e.Columns() {
			cells[name] = fmt.Sprint(row[i])
		}
		_, err := e.Encode(&want, cells, cells)
		require.NoError(t, err)
		require.NoError(t, encode.Floats(e, &got, row, row))
		assertSameBatch(t, want, got)
	}
}

func TestFloatsForAnArrayAreAsItsFileHeldThem(t *testing.T) {
	pixels, values := make([]byte, 256), make([]float32, 256)
	for i := range pixels {
		pixels[i], values[i] = byte(i), float32(i)
	}
	for _, content := range []string{idx(t, idxBytes, pixels, 2, 128), idx(t, 0x0D, values, 2, 128)} {
		d := loadAny(t, Config{Train: file("x", content)})
		var b encode.Batch
		require.NoError(t, encode.Floats(d.Encoder, &b, values[:128], values[128:]))
		assert.Equal(t, gather(d.Train), b)
	}
}

func TestBadFloatsNameTheCause(t *testing.T) {
	table, pixels := numberTable(t), loadAny(t, Config{Train: file("x", idx(t, idxBytes, []byte{1, 2}, 2))}).Encoder
	var b encode.Batch
	assert.EqualError(t, encode.Floats(table, &b, []float64{1, 2, 3}, []float64{1}), "row 2: has 1 value, but the model takes 3")
	assert.EqualError(t, encode.Floats(table, &b, []float64{1, math.Inf(1), 3}), `row 1: value 2 ("X2") is +Inf, which is not a finite float32`)
	assert.ErrorContains(t, encode.Floats(pixels, &b, []float64{math.NaN()}), "value 1 is NaN")
	assert.ErrorContains(t, encode.Floats(pixels, &b, []float32{256}), "from 0 to 255")
	assert.ErrorContains(t, encode.Floats(load(t, cleanTable, Options{Target: "size"}).Encoder, &b, []float32{1, 2}), `column "kind" is of the kind "category"`)
}

func TestAWarmBatchIsFilledWithoutAllocating(t *testing.T) {
	numbers := numberTable(t)
	mixed := load(t, "n,c,u,note,y\n1.5,a,7,so good,0\n2.5,b,8,so bad,1\n", Options{Target: "y", Columns: map[string]string{"u": "id", "note": "text"}}).Encoder
	row := map[string]string{"n": "0.12345678901234567", "c": "b", "u": "8", "note": "Not so good"}
	var b encode.Batch
	warnings, err := mixed.Encode(&b, map[string]string{"n": "1,5", "c": "z", "u": "9", "note": ""})
	require.NoError(t, err)
	require.Len(t, warnings, 2)
	assert.Zero(t, testing.AllocsPerRun(10, func() { warnings, err = mixed.Encode(&b, row, row) }))
	require.NoError(t, err, "the first call's decimal comma is forgotten")
	assert.Empty(t, warnings)
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = encode.Floats(numbers, &b, []float32{1, 2, 3}) }))
	require.NoError(t, err)
	assert.Empty(t, b.IDs)
}

func TestEachFeatureHasAName(t *testing.T) {
	table := generate("tail,city,day,user", 400, func(i int) string {
		return fmt.Sprint(1+100000/(i+1), ",", []string{"Oslo", "Rome", ""}[i%3], ",", time.Unix(int64(i)*cell.Day, 0).UTC().Format(time.DateOnly), ",", i)
	})
	d := loadAny(t, Config{Train: file("t", table), Options: Options{Columns: map[string]string{"user": "id"}}})
	features := d.Encoder.Features()
	var names []string
	for _, f := range features {
		names = append(names, f.Name)
	}
	assert.Equal(t, "city=Oslo city=Rome city:missing day day:sin(week) day:cos(week) tail tail:log", strings.Join(names, " "))
	assert.InDelta(t, 100001, float64(float64(gather(d.Train).Features[6])*features[6].Scale)+features[6].Center, 0.1)
}
