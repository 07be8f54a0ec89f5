package data

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func file(name, content string) File {
	return File{name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))}
}

func gzipped(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func gatherAll(s Set) ([]float32, []int32) {
	features, labels := make([]float32, s.Len()*s.features.width), make([]int32, s.Len())
	s.Gather(features, labels, sequence(s.Len()))
	return features, labels
}

const cleanTable = "size,weight,kind\n1.5,-1000,pear\n1.5,3000,apple\n2.5,-1000,apple\n2.5,3000,pear\n"

func TestTablesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanTable)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":            cleanTable,
		"gzip":             gzipped(t, cleanTable),
		"byte order mark":  "\ufeff" + cleanTable,
		"UTF-16":           utf16,
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no last newline":  strings.TrimSpace(cleanTable),
		"tabs":             replace(",", "\t"),
		"bars":             replace(",", "|"),
		"decimal commas":   replace(",", ";", ".", ","),
		"spaces":           replace(",", " , "),
		"quotes":           replace("pear", ` "pear"`, "1.5", `"1.5"`),
		"letter case":      replace("kind", "KIND"),
		"empty rows":       replace("\n", "\n\n,,\n"),
		"empty columns":    replace("\n", ",,\n"),
		"title":            "Fruit, by \"kind\"\nkind,,\n\n" + cleanTable,
		"Excel's hint":     "sep=;\n" + replace(",", ";"),
		"other spellings":  replace("-", "\u2212", "3000", "+3E3"),
		"spaced thousands": replace("3000", "3\u00a0000", "1.5", "１．５"),
		"labels retyped":   replace("2.5,-1000,apple", "2.5,-1000,Apple."),
		"row numbers":      "," + strings.TrimSuffix(replace("\n", "\n7,"), "7,"),
	} {
		t.Run(name, func(t *testing.T) {
			d, err := Load(Config{Train: file("t.csv", content), Target: "kind"})
			require.NoError(t, err)
			features, labels := gatherAll(d.Train)
			assert.Equal(t, []float32{-1, -1, -1, 1, 1, -1, 1, 1}, features)
			assert.Equal(t, []int32{1, 0, 0, 1}, labels)
			assert.Equal(t, []string{"apple", "pear"}, d.Classes)
		})
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	packed := gzipped(t, cleanTable)
	var measurements strings.Builder
	for i := range 200 {
		fmt.Fprintf(&measurements, "1,%d.5\n", i)
	}
	for content, want := range map[string]string{
		"":                                   "the table is empty",
		"a,kind\n":                           "has no rows",
		"kind\nx\ny\n":                       "only one column",
		"a,knid\n1,x\n":                      `has no column "kind"; did you mean "knid"?`,
		"1,2,0\n3,4,1\n":                     "line 1 holds numbers",
		"Title\r\na,kind\r\n1,x\r\n\r\nno,y": `line 5, column 1 ("a"): "no" is not a number`,
		"a,kind\nNaN,x\n":                    `"NaN" is not a number`,
		"a,kind\n0x10p0,x\n":                 "is not a number",
		"a,kind\n\x1b[2J,x\n":                `"\x1b[2J" is not a number`,
		"a,kind\n1e39,x\n":                   "too large for a float32",
		"a,kind\n,x\n":                       `line 2, column 1 ("a"): the cell is empty`,
		"a,kind\n1,\n":                       "the label is missing",
		"a,kind\n1,x,3\n":                    "line 2: the header on line 1 has 2 cells, but this row has 3",
		"a,b,kind\n1,2\n":                    "line 2: the header on line 1 has 3 cells, but this row has 2",
		"a,price\n1,2\n":                     `has no column "kind"; line 1 names "a", "price"`,
		"a,b,c,e,f,g,h,j,l\n":                `line 1 names "a", "b", "c", "e", …, "g", "h", "j", "l"`,
		"a,kind\n1,x\n2,y\x00\n":             "line 3: has a NUL byte",
		"Title\na,kind\n1,\"x\n2,y\n":        "line 3: extraneous or missing",
		"a,a,kind\n1,2,x\n":                  `two columns are called "a"`,
		"a,,kind\n1,2,x\n":                   "column 2 has no name",
		"a,kind\n1,x\n2,caf\xe9s\n":          "line 3: not UTF-8",
		"\x00\x00\x08\x01\x00\x00\x00\x00":   "an IDX file takes data.train_labels",
		"a,kind\n1,x\n2,y\n3,Total\n":        "line 4: the last row looks like the totals",
		"a,kind\n1,x\n2,x\n":                 "needs two classes",
		"a;kind\n1,234;x\n2;y\n":             `line 2: "1,234" could be a fraction or a number of thousands; set data.decimal`,
		"a;kind\n1.234;x\n2;y\n":             "could be a fraction",
		"a;kind\n1,5;x\n1.234;y\n":           "use different marks",
		"a,kind\n1.5,x\n\"1,234\",y\n":       "use different marks",
		"a,kind\n\"1,234.5\",x\n":            "has a thousands separator",
		"a,kind\n" + measurements.String():   "look like measurements",
		packed[:len(packed)-4]:               "gzip file is cut short",
	} {
		_, err := Load(Config{Train: file("t.csv", content), Target: "kind"})
		require.ErrorContains(t, err, want, "%q", content)
		assert.Regexp(t, `^t\.csv: [^\n]*$`, err.Error())
	}
}

func TestAGivenDecimalMarkSettlesThousands(t *testing.T) {
	for mark, want := range map[string][]float64{",": {1.234, 1234}, ".": {1234, 1.234}} {
		table, err := readTable(file("t.csv", "a;b;kind\n1,234;1.234;x\n"), Config{Target: "kind", Decimal: mark}, nil, &classSet{})
		require.NoError(t, err)
		assert.Equal(t, want, table.row(0))
	}
}

func TestLimitsAreCheckedWhileReading(t *testing.T) {
	open := gzipped(t, "a,kind\n1,\""+strings.Repeat(strings.Repeat("x", 99)+"\n", maxRowBytes/90))
	_, err := Load(Config{Train: file("t.csv", open), Target: "kind"})
	require.ErrorContains(t, err, "a row is longer than 16 MiB")

	content, err := file("t.csv", open).open()
	require.NoError(t, err)
	content.remaining = 1000
	_, err = io.ReadAll(content)
	require.ErrorIs(t, err, errTooLarge)
}

func TestLabelsSortAsNumbersThenWords(t *testing.T) {
	d, err := Load(Config{Train: file("t.csv", "a,y\n1,10\n2,é\n3,9\n4,-1\n5,9.0\n6,e\u0301\n7,y\n"), Target: "y"})
	require.NoError(t, err)
	_, labels := gatherAll(d.Train)
	assert.Equal(t, []string{"-1", "9", "10", "y", "é"}, d.Classes)
	assert.Equal(t, []int32{2, 4, 1, 0, 1, 4, 3}, labels)
}

func TestValidationTableMatchesByNameAndUsesTrainingStatistics(t *testing.T) {
	config := Config{
		Train:      file("t.csv", "time,same,y\n1700000001,0.1,a\n1700000003,0.1,b\n"),
		Validation: file("v.csv", "Y;Same;TIME\nb;5;1700000007\n"),
		Target:     "y", ValidationFraction: 0.5,
	}
	d, err := Load(config)
	require.NoError(t, err)
	features, labels := gatherAll(d.Validation)
	assert.Equal(t, 2, d.Train.Len())
	assert.Equal(t, []float32{5, 0}, features)
	assert.Equal(t, []int32{1}, labels)

	for content, want := range map[string]string{
		"time,y\n1,a\n":        "v.csv: has 1 columns besides the target, but t.csv has 2",
		"time,else,y\n1,2,a\n": `v.csv: has no column "same", which t.csv has`,
		"time,same,y\n1,2,A\n": `v.csv: none of its labels, such as "A", is in t.csv`,
	} {
		config.Validation = file("v.csv", content)
		_, err = Load(config)
		require.EqualError(t, err, want)
	}
}

func TestSplitIsSeededAndHeldOutOfTheStatistics(t *testing.T) {
	const rows = blockValues + 100
	var content strings.Builder
	content.WriteString("a,y\n")
	for i := range rows {
		fmt.Fprintf(&content, "%d,%d\n", i, i%2)
	}
	config := Config{Train: file("t.csv", content.String()), Target: "y", ValidationFraction: 0.999}
	d, err := Load(config)
	require.NoError(t, err)
	require.Equal(t, 66, d.Train.Len())
	require.Equal(t, rows-66, d.Validation.Len())
	assert.NotContains(t, d.Validation.rows, d.Train.rows[0])

	features, _ := gatherAll(d.Train)
	var sum, squares float64
	for _, value := range features {
		sum, squares = sum+float64(value), squares+math.Pow(float64(value), 2)
	}
	assert.InDelta(t, 0, sum/66, 1e-6)
	assert.InDelta(t, 1, squares/66, 1e-6)

	same, _ := config.split(rows)
	config.Seed++
	other, _ := config.split(rows)
	assert.Equal(t, d.Train.rows, same)
	assert.NotEqual(t, d.Train.rows, other)
}

func FuzzTable(f *testing.F) {
	f.Add(cleanTable)
	f.Add("Title\r;kind;a\r1;x;\"1,5\"\r2;y;3")
	f.Fuzz(func(t *testing.T, content string) {
		d, err := Load(Config{Train: file("t", content), Validation: file("v", content), Target: "kind"})
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		_, labels := gatherAll(d.Validation)
		for _, label := range labels {
			require.Less(t, int(label), len(d.Classes))
		}
	})
}
