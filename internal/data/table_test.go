package data

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/data/cache"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/sample"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func oneFile(name, content string) File {
	return File{Name: name, Content: io.NewSectionReader(strings.NewReader(content), 0, int64(len(content)))}
}

func file(name, content string) []File { return []File{oneFile(name, content)} }

func gzipped(t testing.TB, content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, content)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func gatherAll(s Set) ([]float32, []int32) {
	var b encode.Batch
	_ = s.Gather(&b, sample.InOrder(s.Len())) // A failure leaves rows out, which every caller sees.
	return b.Features, b.Labels
}

const cleanTable = "size,weight,kind\n1.5,-1000,pear\n1.5,3000,apple\n2.5,-1000,apple\n2.5,3000,pear\n"

func TestTablesAsPeopleSaveThemGiveTheSameRows(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanTable)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":             cleanTable,
		"gzip":              gzipped(t, cleanTable),
		"byte order mark":   "\ufeff" + cleanTable,
		"UTF-16":            utf16,
		"CRLF":              replace("\n", "\r\n"),
		"CR":                replace("\n", "\r"),
		"no last newline":   strings.TrimSpace(cleanTable),
		"tabs":              replace(",", "\t"),
		"bars":              replace(",", "|"),
		"decimal commas":    replace(",", ";", ".", ","),
		"spaces":            replace(",", " , "),
		"quotes":            replace("pear", ` "pear"`, "1.5", `"1.5"`),
		"letter case":       replace("kind", "KIND"),
		"empty rows":        replace("\n", "\n\n,,\n"),
		"empty columns":     replace("\n", ",,\n"),
		"title":             "Fruit, by \"kind\"\nkind,,\n\n" + cleanTable,
		"Excel's hint":      "sep=;\n" + replace(",", ";"),
		"other spellings":   replace("-", "\u2212", "3000", "+3E3"),
		"spaced thousands":  replace("3000", "3\u00a0000", "1.5", "１．５"),
		"labels retyped":    replace("2.5,-1000,apple", "2.5,-1000,Apple."),
		"R's row names":     strings.TrimSuffix(replace("\n", "\n\"r\","), `"r",`),
		"columns reordered": "kind,weight,size\npear,-1000,1.5\napple,3000,1.5\napple,-1000,2.5\npear,3000,2.5\n",
		"money":             replace("-1000", "($1000)", "3000", "3000 €"),
		"units":             replace(".5,", ".5 cm,"),
		"no target":         cleanTable + "9,9,NA\n",
		"row numbers":       "," + strings.TrimSuffix(replace("\n", "\n7,"), "7,"),
	} {
		t.Run(name, func(t *testing.T) {
			d, err := Load(Config{Train: file("t.csv", content), Options: Options{Target: "kind"}})
			require.NoError(t, err)
			features, labels := gatherAll(d.Train)
			assert.Equal(t, []float32{-1, -1, -1, 1, 1, -1, 1, 1}, features)
			assert.Equal(t, []int32{1, 0, 0, 1}, labels)
			assert.Equal(t, []string{"apple", "pear"}, d.Encoder.Classes())
		})
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	packed := gzipped(t, cleanTable)
	for content, want := range map[string]string{
		"":               "the table is empty",
		"a,kind\n":       "has no rows",
		"kind\nx\ny\n":   "only one column",
		"a,knid\n1,x\n":  `has no column "kind"; did you mean "knid"?`,
		"1,2,0\n3,4,1\n": "there seems to be no header",
		"Title\r\na,kind\r\n1,x\r\n\r\nno,y\n2,y":   `line 5, column 1 ("a"): "no" is not a number`,
		"a,kind\n1,x,3\n":                           "line 2: the header on line 1 has 2 cells, but this row has 3",
		"a,b,kind\n1,2\n":                           "line 2: the header on line 1 has 3 cells, but this row has 2",
		"a,price\n1,2\n":                            `has no column "kind"; line 1 names "a", "price"`,
		"a,b,c,e,f,g,h,j,l\n":                       `line 1 names "a", "b", "c", "e", …, "g", "h", "j", "l"`,
		"a,kind\n1,x\n2,y\x00\n":                    "line 3: has a NUL byte",
		"Title\na,kind\n1,\"x\n2,y\n":               "line 3: a quote is left open",
		"a,a,kind\n1,2,x\n":                         `two columns are called "a"`,
		"a,kind\n1,x\n2,caf\xe9s\n":                 "line 3: not UTF-8",
		"\x00\x00\x08\x01\x00\x00\x00\x00":          "an IDX file takes data.train_labels",
		"a,kind\n1,x\n2,y\n3,Total\n":               "line 4: the last row looks like the totals",
		"a,kind\n1,x\n2,x\n":                        "needs two classes",
		"a;kind\n1,234;x\n2;y\n":                    `line 2: "1,234" could be a fraction or a number of thousands; set data.decimal`,
		"a;kind\n1.234;x\n2;y\n":                    "could be a fraction",
		"a;kind\n1,5;x\n1.234;y\n":                  "use different marks",
		"a,kind\n1.5,x\n\"1,234\",y\n":              "use different marks",
		"a,kind\n1,x\n1e39,y\n":                     "too large for a float32",
		"a,kind\n1,x\n2,y\n\x1b[2J,x\n":             `"\x1b[2J" is not a number`,
		"a,kind\n1,\n":                              "no row has a value in the target",
		"a,kind\n1,0\n2,1\n3,oops\n4,1\n5,0\n6,1\n": `line 4, column 2 ("kind"): "oops" is not a number`,
		"a,kind\n1.234.567,x\n2,y\n":                "has a thousands separator; set data.decimal",
		"a,kind\n01/02/2024,x\n03/04/2024,y\n":      "set data.date_order",
		"a,kind\n13/02/2024,x\n02/13/2024,y\n":      `line 3, column 1 ("a"): "02/13/2024" is no date in the order "dmy"`,
		"a,kind\n1,x\n1,y\n":                        "has no column to learn from",
		packed[:len(packed)-4]:                      "gzip file is cut short",
	} {
		_, err := Load(Config{Train: file("t.csv", content), Options: Options{Target: "kind"}})
		require.ErrorContains(t, err, want, "%q", content)
		assert.Regexp(t, `^t\.csv: [^\n]*$`, err.Error())
	}
}

func TestOneColumnShowsTheThousandsOfAnother(t *testing.T) {
	want, _ := gatherAll(load(t, "a;b;kind\n1001;1032.5;x\n7;2;y\n20500;3;x\n", Options{Target: "kind"}).Train)
	for _, content := range []string{
		"a\tb\tkind\n1,001\t1,032.5\tx\n7\t2\ty\n20,500\t3\tx\n",
		"a;b;kind\n1.001;1.032,5;x\n7;2;y\n20.500;3;x\n",
		"a\tb\tkind\n1.001\t1.032,5\tx\n7\t2\ty\n20.500\t3\tx\n",
	} {
		got, _ := gatherAll(load(t, content, Options{Target: "kind"}).Train)
		assert.Equal(t, want, got, content)
	}
	_, err := Load(Config{Train: file("t", "a;b;kind\n1,5;1,032.5;x\n7;2;y\n"), Options: Options{Target: "kind"}})
	assert.ErrorContains(t, err, "use different marks")
}

func TestAGivenDecimalMarkSettlesThousands(t *testing.T) {
	for mark, want := range map[string][]float64{",": {1.234, 1234}, ".": {1234, 1.234}} {
		d, err := Load(Config{Train: file("t.csv", "a;b;kind\n1,234;1.234;x\n0;0;y\n"), Options: Options{Target: "kind", Decimal: mark}})
		require.NoError(t, err)
		assert.Equal(t, want, []float64{2 * d.Encoder.Recipe().Columns[0].Center, 2 * d.Encoder.Recipe().Columns[1].Center})
	}
}

func TestLimitsAreCheckedWhileReading(t *testing.T) {
	open := gzipped(t, "a,kind\n1,\""+strings.Repeat(strings.Repeat("x", 99)+"\n", 16<<20/90))
	_, err := Load(Config{Train: file("t.csv", open), Options: Options{Target: "kind"}})
	require.ErrorContains(t, err, "line 2: a row is longer than 16 MiB, the limit; a quote opens on line 2")
}

func TestLabelsSortAsNumbersThenWords(t *testing.T) {
	d, err := Load(Config{Train: file("t.csv", "a,y\n1,10\n2,é\n3,9\n4,-1\n5,9.0\n6,e\u0301\n7,y\n"), Options: Options{Target: "y"}})
	require.NoError(t, err)
	_, labels := gatherAll(d.Train)
	assert.Equal(t, []string{"-1", "9", "10", "y", "é"}, d.Encoder.Classes())
	assert.Equal(t, []int32{2, 4, 1, 0, 1, 4, 3}, labels)
}

func TestValidationTableMatchesByNameAndUsesTrainingStatistics(t *testing.T) {
	config := Config{
		Train:      file("t.csv", "time,same,y\n1700000001,0.1,a\n1700000003,0.1,b\n"),
		Validation: file("v.csv", "Y;Same;TIME\nb;5;1700000007\n"),
		Options:    Options{Target: "y"}, ValidationFraction: 0.5,
	}
	d, err := Load(config)
	require.NoError(t, err)
	features, labels := gatherAll(d.Validation)
	assert.Equal(t, 2, d.Train.Len())
	assert.Equal(t, []float32{5}, features)
	assert.Equal(t, []int32{1}, labels)

	for content, want := range map[string]string{
		"tyme,y\n1,a\n": `v.csv: has no column "time"; did you mean "tyme"?`,
		"time,y\n1,c\n": `v.csv: none of its labels, such as "c", is in t.csv`,
	} {
		config.Validation = file("v.csv", content)
		_, err = Load(config)
		require.EqualError(t, err, want)
	}
}

func TestSplitIsSeededAndHeldOutOfTheStatistics(t *testing.T) {
	const rows = 1<<16 + 100
	var content strings.Builder
	content.WriteString("time,y\n")
	for i := range rows {
		fmt.Fprintf(&content, "%d,%d\n", i, i%2)
	}
	config := Config{Train: file("t.csv", content.String()), Options: Options{Target: "y"}, ValidationFraction: 0.999}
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

	assert.Equal(t, d.Train.rows, sample.AtRandom(new(cache.Scratch), rows, config.ValidationFraction, 0).Train)
	assert.NotEqual(t, d.Train.rows, sample.AtRandom(new(cache.Scratch), rows, config.ValidationFraction, 1).Train)
}

func FuzzTable(f *testing.F) {
	f.Add(cleanTable)
	f.Add("Title\r;kind;a\r1;x;\"1,5\"\r2;y;3")
	f.Fuzz(func(t *testing.T, content string) {
		d, err := Load(Config{Train: file("t", content), Validation: file("v", content), Options: Options{Target: "kind"}})
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		_, labels := gatherAll(d.Validation)
		for _, label := range labels {
			require.Less(t, int(label), len(d.Encoder.Classes()))
		}
	})
}
