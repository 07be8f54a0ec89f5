package data

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
	"github.com/lockstep/lockstep/internal/data/table"
)

const penguinsFile = "../../../docs/samples/penguins.csv" // from testdata

func contentOf(t testing.TB, path string) string {
	content, err := os.ReadFile(filepath.Join("testdata", path))
	require.NoError(t, err)
	return string(content)
}

// listed opens a file, a folder or a pattern.
func listed(t *testing.T, paths ...string) (files []File) {
	listing, err := table.List(paths)
	require.NoError(t, err)
	for _, part := range listing.Parts {
		content, err := os.ReadFile(part.Path)
		require.NoError(t, err)
		files = append(files, oneFile(filepath.Base(part.Path), string(content)))
		files[len(files)-1].Partition = part.Partition
	}
	return files
}

func streamed(t *testing.T, e *encode.Encoder, files []table.File, withTargets bool) (b encode.Batch) {
	t.Helper()
	rows, err := OpenTable(e, files, TableOptions{WithTargets: withTargets})
	require.NoError(t, err)
	_, err = rows.Next(&b, 1<<20)
	require.NoError(t, err)
	return b
}

// The files are pyarrow's and Python's own. testdata/formats/generate.py writes them.
func TestTheSameRowsGiveTheSameNumbersInEveryFormat(t *testing.T) {
	config := Config{Train: listed(t, "testdata/formats/rows.csv"), Options: Options{Target: "y", Columns: map[string]string{"account": "embedding"}}, ValidationFraction: 0.25}
	want, err := Load(config)
	require.NoError(t, err)
	kinds := map[string]string{}
	for _, c := range want.Encoder.Recipe().Columns {
		kinds[c.Kind] += c.Name + " "
	}
	require.Equal(t, map[string]string{
		"embedding": "account ", "category": "city flag part ", "date": "clock day when zoned ", "text": "review ", "number": "double half price single small tiny unsigned ",
	}, kinds)
	all := streamed(t, want.Encoder, tableFiles(config.Train), false)
	require.Equal(t, 120, all.Rows)

	for _, path := range []string{"rows.jsonl", "snappy.parquet", "zstd.parquet", "spark.parquet", "parts", "parts/*/*.parquet"} {
		t.Run(path, func(t *testing.T) {
			config.Train = listed(t, "testdata/formats/"+path)
			got, err := Load(config)
			require.NoError(t, err)
			assertSameBatch(t, gather(want.Train), gather(got.Train))
			assertSameBatch(t, gather(want.Validation), gather(got.Validation))
			assert.Subset(t, got.Notes, []string{`column "tags": left out, it is nested`, `column "place": left out, it is nested`})
			assertSameBatch(t, all, streamed(t, want.Encoder, tableFiles(config.Train), false))
		})
	}
	for _, name := range []string{"rows.jsonl", "zstd.parquet"} {
		pipe := stream.File{Name: name, Content: bytes.NewBufferString(gzipped(t, contentOf(t, "formats/"+name)))}
		assertSameBatch(t, all, streamed(t, want.Encoder, []table.File{{File: pipe}}, false))
	}
}

func TestADamagedParquetFileIsAnErrorAndNoPanic(t *testing.T) {
	whole, random := contentOf(t, "formats/zstd.parquet"), rand.New(rand.NewPCG(1, 2))
	_, err := Load(Config{Train: file("t", whole[:len(whole)-9]), Options: Options{Target: "y"}})
	require.ErrorContains(t, err, "t: is a Parquet file that is damaged or cut short")
	refused := 0
	for range 150 {
		damaged := []byte(whole)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		if _, err := Load(Config{Train: file("t", string(damaged)), Options: Options{Target: "y"}}); err != nil {
			require.Regexp(t, `^t: [^\n]*$`, err.Error())
			refused++
		}
	}
	assert.Greater(t, refused, 30)
}

func FuzzParquet(f *testing.F) {
	f.Add(contentOf(f, "formats/snappy.parquet"))
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := Load(Config{Train: file("t", content), Options: Options{Target: "y"}}); err != nil {
			require.NotContains(t, err.Error(), "\n")
		}
	})
}

func TestJSONLinesAsProgramsWriteThem(t *testing.T) {
	const clean = `{"size":1.5,"weight":-1000,"kind":"pear"}
{"size":1.5,"weight":3000,"kind":"apple"}
{"size":2.5,"weight":-1000,"kind":"apple"}
{"size":2.5,"weight":3000,"kind":"pear"}
`
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, content := range map[string]string{
		"spaces":           replace(":", " : ", ",", " ,\t", "{", " { ", "}", " } "),
		"empty lines":      "\ufeff\n" + replace("\n", "\r\n\r\n"),
		"escapes":          replace("pear", `\u0070ear`, "size", `siz\u0065`),
		"strings":          replace("1.5", `"1.5"`, "3000", "3e3"),
		"keys reordered":   replace(`"size":2.5,"weight":-1000`, `"weight":-1000,"size":2.5`),
		"nested":           replace("{", `{"more":{"a":["}",{"\"":1}]},`),
		"Python's NaN":     clean + `{"size":1,"weight":2,"kind":NaN}`,
		"an empty object":  clean + "{}",
		"a late empty key": clean + `{"other":null}`,
	} {
		t.Run(name, func(t *testing.T) {
			features, labels := gatherAll(load(t, content, Options{Target: "kind"}).Train)
			assert.Equal(t, []float32{-1, -1, -1, 1, 1, -1, 1, 1}, features)
			assert.Equal(t, []int32{1, 0, 0, 1}, labels)
		})
	}
	features, _ := gatherAll(load(t, clean, Options{Target: "kind", Decimal: ","}).Train)
	assert.Equal(t, []float32{-1, -1, -1, 1, 1, -1, 1, 1}, features, "a number of JSON has its own mark")

	for content, want := range map[string]string{
		clean + `{"size":1,"kind":"pear"`:              "line 5: is not a whole JSON object",
		"# fruit\n" + clean:                            "is JSON Lines from line 2 on",
		clean + `{"size":1,}`:                          "line 5: is not a whole JSON object",
		clean + `{"size":one}`:                         "line 5: is not a whole JSON object",
		clean + `{"size":1.2.3,"kind":"pear"}`:         "line 5: is not a whole JSON object",
		clean + `{"size":1 "kind":"pear"}`:             "line 5: is not a whole JSON object",
		clean + `{"size":nullify,"kind":"pear"}`:       "line 5: is not a whole JSON object",
		clean + `{"size":1,"size":2,"kind":"pear"}`:    `line 5: has the key "size" twice`,
		clean + `{"size":"big","kind":"pear"}`:         `line 5, column "size": "big" is not a number`,
		clean + `{"size":1,"kind":["pear"]}`:           `column "kind" is nested`,
		replace("kind", "knid"):                        `has no column "kind"; did you mean "knid"?`,
		"[\n" + replace("}\n", "},\n") + "]":           "is a JSON array; save it as JSON Lines",
		"{\n  \"size\": 1,\n  \"kind\": \"pear\"\n}\n": "line 1: is not a whole JSON object",
	} {
		_, err := Load(Config{Train: file("t", content), Options: Options{Target: "kind"}})
		assert.ErrorContains(t, err, want)
	}

	rows, err := Open(load(t, clean, Options{Target: "kind"}).Encoder, stream.File{Name: "n", Content: strings.NewReader(`{"Size":1,"wait":2}`)}, nil, false)
	require.NoError(t, err)
	_, err = rows.Next(new(encode.Batch), 9)
	assert.EqualError(t, err, `n: no line has the column "weight"; give a missing value as null`)
}

func TestSeveralFilesAreOneTable(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"a.csv": "size,weight,kind\n1.5,-1000,pear\n", "b/1.tsv.gz": gzipped(t, "Kind\tSIZE\tweight\napple\t1,5\t3000\n"), "b/2.csv": "size,weight,kind\n", "b/3.csv": "",
		"part-00000": `{"size":2.5,"weight":-1000,"kind":"apple"}` + "\n" + `{"size":2.5,"weight":3000,"kind":"pear"}`,
		"_SUCCESS":   "x", ".a.csv.crc": "x", "_temporary/a.csv": "x", "README.txt": "x", "plot.png": "x", "run/run.db": "x", "run/a.csv": "x",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666))
	}
	in := func(name string) string { return filepath.Join(folder, name) }
	want := gather(load(t, cleanTable, Options{Target: "kind"}).Train)
	for _, paths := range [][]string{{folder}, {in("part-00000"), in("b"), in("a.csv")}, {in("[_ab]*"), in("par?-*")}} {
		d, err := Load(Config{Train: listed(t, paths...), Options: Options{Target: "kind"}})
		require.NoError(t, err, paths)
		assertSameBatch(t, want, gather(d.Train))
	}
	for want, paths := range map[string][]string{
		"a.csv is named twice": {folder, in("a.csv")}, "no table matches": {in("*.parquet")}, "cannot have **": {in("**/*.csv")}, "holds no table": {in("run")},
	} {
		_, err := table.List(paths)
		assert.ErrorContains(t, err, want)
	}

	files := []File{oneFile("a", cleanTable), oneFile("b", "size,kind,weight,more\n1,pear,2,3\n")}
	_, err := Load(Config{Train: files, Options: Options{Target: "kind"}})
	require.ErrorContains(t, err, `a: has no column "more", which b has`)
	_, err = Load(Config{Train: files, Options: Options{Target: "kind", Columns: map[string]string{"more": "ignore"}}})
	require.NoError(t, err)
	_, err = Load(Config{Train: []File{files[0], oneFile("b", cleanTable+"x,1,pear\n")}, Options: Options{Target: "kind"}})
	assert.ErrorContains(t, err, `b: line 6, column 1 ("size"): "x" is not a number`)
}

// A table of many blocks is cut and encoded on several cores, and must read as one that comes a few bytes at a time.
func TestWhereBlocksEndChangesNothing(t *testing.T) {
	content := generate("n;note;y", 9000, func(i int) string {
		note := fmt.Sprintf("plain words on row %d", i)
		if i/1500%2 == 1 {
			note = fmt.Sprintf("\"two; \"\"quoted\"\"\r\nlines of row %d\r\n%s\"", i, strings.Repeat("and more\r\n", i%3+30_000*(i%1500/1499)))
		}
		return fmt.Sprintf("%d,%03d;%s;%d\r", 1+i%97, i%1000, note, i%2)
	}) + "0,5;the last of all;1"
	d := load(t, content, Options{Target: "y"})
	require.Equal(t, 9001, d.Train.Len())
	pipe := stream.File{Name: "p", Content: io.MultiReader(dribble{strings.NewReader(content)})}
	assertSameBatch(t, gather(d.Train), streamed(t, d.Encoder, []table.File{{File: pipe}}, true))

	lines := strings.Count(content, "\n") + 2
	_, err := Load(Config{Train: file("t", content+"\n1.5;another mark here;0\n"), Options: Options{Target: "y"}})
	assert.ErrorContains(t, err, fmt.Sprintf(`line %d, column 1 ("n"): "1.5" and "1,000" on line 2 use different marks`, lines))
}

type dribble struct{ io.Reader }

func (d dribble) Read(p []byte) (int, error) { return d.Reader.Read(p[:min(len(p), 997)]) }
