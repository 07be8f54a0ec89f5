package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/testing/testbed"
)

func (f folder) figures(args ...string) (figures map[string]float64) {
	f.T.Helper()
	require.NoError(f.T, json.Unmarshal([]byte(f.run(append([]string{"eval", "--json"}, args...)...).Stdout()), &figures))
	return figures
}

func (f folder) predictions(args ...string) [][]string {
	f.T.Helper()
	records, err := csv.NewReader(strings.NewReader(f.run(append([]string{"predict"}, args...)...).Stdout())).ReadAll()
	require.NoError(f.T, err)
	return records
}

func TestEveryFormOfATableTrainsToOneHash(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	require.NoError(t, os.CopyFS(f.Path, os.DirFS(testbed.Path("internal/data/testdata/formats"))))
	const sets = "steps=3 data.text_buckets=16"
	want := f.trainOn("rows.csv", "csv", sets).Done().Hash
	predicted := f.predictions("csv", "rows.csv", "--keep", "account", "--keep", "part")
	for i, table := range []string{"rows.jsonl", "zstd.parquet", "parts", "parts/*/*"} {
		assert.Equal(t, want, f.trainOn(table, fmt.Sprint("run", i), sets).Done().Hash, table)
		assert.Equal(t, predicted, f.predictions("csv", table, "--keep", "account", "--keep", "part"), table)
	}
	f.move("parts", "moved")
	f.run("verify", "run2", "--from-start", "--data", "moved")
	f.run("train", "--run", "run2", "--set", "data.train=moved", "--set", "steps=4")
}

func TestARepeatedFlagUsesAllItsValuesOrIsRefused(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.Write("a.csv", "x,z,y\n1,5,p\n2,5,q\n")
	f.Write("b.csv", "x,z,y\n3,6,r\n4,7,q\n")
	f.Write("both.csv", f.contents("a.csv")+strings.TrimPrefix(f.contents("b.csv"), "x,z,y\n"))
	several := f.run("train", "--data", "b.csv", "--data", "a.csv", "--target", "y", "--set", "steps=2", "--run", "run", "--json")
	assert.Equal(t, f.trainOn("both.csv", "one", "steps=2").Done().Hash, several.Done().Hash)
	f.run("train", "--run", "run", "--set", "steps=3")
	assert.Equal(t, f.figures("run", "both.csv"), f.figures("run", "a.csv", "b.csv"))
	for args, want := range map[string]string{
		"train --data a.csv --target y --target z":                 "--target is given 2 times, but this model predicts one column",
		"train --data a.csv b.csv --target y":                      "put a pattern in quotes",
		"train --data a.csv --data b.csv --set data.task=language": "only a table may have",
		"predict run a.csv --keep w":                               `has no column "w"`,
		"predict run a.csv --keep prediction":                      "already has a column of that name",
		"predict run a.csv --set data.target=x":                    "[data] has decimal, ",
		"predict run a.csv --set data.decimal=x":                   "data.decimal must be",
		"predict run a.csv --set data.encoding=x":                  "data.encoding is",
	} {
		assert.Contains(t, f.refuses(args), want)
	}
}

func TestPredictsAdviceWorksAndKeptColumnsStayText(t *testing.T) {
	t.Parallel()
	f := withSamples(t)
	f.trainOn("amount.csv", "run", "steps=1")
	for file, rows := range map[string]int{"amount-comma.csv": 1, "quote-new.tsv": 4} {
		advice := regexp.MustCompile(`--set (\S+)`).FindStringSubmatch(f.refuses("predict run " + file))
		require.NotNil(t, advice, file)
		assert.Len(t, f.predictions("run", file, "--set", advice[1]), 1+rows)
	}

	ids := []string{"007", "9007199254740993", "1.10", "NA", "", "a,\"b\"\nc", "=1+1"}
	var table strings.Builder
	w := csv.NewWriter(&table)
	require.NoError(t, w.Write([]string{"Amount", "id"}))
	for i := range 700 {
		require.NoError(t, w.Write([]string{fmt.Sprint(i%4, ".0"), ids[i%len(ids)]}))
	}
	w.Flush()
	f.Write("new.csv", table.String())
	plain, kept := f.predictions("run", "new.csv"), f.predictions("run", "new.csv", "--keep", "id", "--keep", "amount")
	require.Equal(t, []string{"id", "amount", "prediction"}, kept[0])
	require.Len(t, kept, 701)
	ids[6] = "'=1+1"
	for i, row := range kept[1:] {
		require.Equal(t, []string{ids[i%len(ids)], fmt.Sprint(i%4, ".0"), plain[1+i][0]}, row)
	}
}

// The figures are worked out here from what predict writes.
func TestEvalGivesWhatAccuracyAndRMSEHide(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	table := "signal,noise,note,remark,y,size\n"
	for i := range 300 {
		signal := i * 37 % 100
		rare := signal+i%3*5 > 95
		table += fmt.Sprintf("%d.5,%d,a few words %d,it is %d or so,%s,%d\n", signal, i%7, i%11, i%2, map[bool]string{true: "a/b", false: "ok"}[rare], signal+i%2*200)
	}
	f.Write("t.csv", table)
	const sets = "steps=150 optimizer.lr=0.03 data.text_buckets=256 data.columns.note=text data.columns.remark=text "
	f.trainOn("t.csv", "classes", sets+"data.columns.size=ignore")
	got, counts := f.figures("classes", "t.csv", "--importance"), map[[2]string]float64{}
	for _, row := range f.predictions("classes", "t.csv", "--keep", "y")[1:] {
		counts[[2]string{row[0], row[1]}]++
	}
	found, missed, mistaken := counts[[2]string{"a/b", "a/b"}], counts[[2]string{"a/b", "ok"}], counts[[2]string{"ok", "a/b"}]
	require.Positive(t, min(found, missed+mistaken))
	assert.Subset(t, got, map[string]float64{
		"confusion/a%2Fb/ok": missed, "confusion/ok/a%2Fb": mistaken, "precision/a%2Fb": found / (found + mistaken), "recall/a%2Fb": found / (found + missed),
		"baseline_accuracy": (300 - found - missed) / 300,
	})
	assert.Greater(t, got["importance/signal"], 10*math.Abs(got["importance/noise"]))
	assert.Positive(t, got["importance_accuracy/signal"])
	assert.Regexp(t, fmt.Sprintf(`(?s)commonest class, "ok".*\na/b +%v +%v\n.*\nsignal `, found, missed), f.run("eval", "classes", "t.csv", "--importance").Stdout())

	f.run("train", "--data", "t.csv", "--target", "size", "--run", "sizes", "--set", "steps=150", "--set", "optimizer.lr=0.03",
		"--set", "data.columns={note='text', remark='text', y='ignore'}")
	got = f.figures("sizes", "t.csv", "--importance")
	var absolute, squared, sum, squares float64
	for _, row := range f.predictions("sizes", "t.csv", "--keep", "size")[1:] {
		actual, _ := strconv.ParseFloat(row[0], 64)
		predicted, _ := strconv.ParseFloat(row[1], 64)
		absolute, squared, sum, squares = absolute+math.Abs(predicted-actual), squared+(predicted-actual)*(predicted-actual), sum+actual, squares+actual*actual
	}
	variance := squares/300 - (sum/300)*(sum/300)
	assert.InDelta(t, absolute/300, got["mae"], 1e-3)
	assert.InDelta(t, 1-squared/300/variance, got["r2"], 1e-5)
	assert.InDelta(t, math.Sqrt(variance), got["baseline_rmse"], 1e-3)
	assert.Greater(t, got["importance_rmse/remark"], 100.0, "each column of text is shuffled by itself")
	assert.Less(t, got["importance_rmse/note"], 20.0)
}
