package data

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/stream"
)

func loadSample(t *testing.T, name string, options Options) *Dataset {
	t.Helper()
	return load(t, contentOf(t, "misread/"+name+".csv"), options)
}

func notesOf(d *Dataset) string { return strings.Join(d.Notes, "\n") }

// predicted returns each row's value of the first feature, in the file's units.
func predicted(e *encode.Encoder, content string) (values []float64, warnings []string, err error) {
	rows, err := Open(e, stream.File{Name: "new", Content: strings.NewReader(content)}, nil, false)
	if err != nil {
		return nil, nil, err
	}
	var b encode.Batch
	_, err = rows.Next(&b, 1000)
	for row := range b.Rows {
		first := e.Features()[0]
		values = append(values, float64(float64(b.Features[row*e.Width()])*first.Scale)+first.Center)
	}
	return values, rows.Warnings(), err
}

func TestLabelsAreNumbersOnlyWhereAllArePlainNumbers(t *testing.T) {
	for name, want := range map[string][]string{"version-label": {"1.1", "1.10", "other"}, "zeros-label": {"007", "07", "7", "X"}, "sci-label": {"10E1", "1E2", "X1"}} {
		assert.Equal(t, want, reloaded(t, loadSample(t, name, Options{Target: "y"}).Encoder).Classes())
		asFeature := loadSample(t, name, Options{Target: "x"})
		assert.Equal(t, want, asFeature.Encoder.Recipe().Columns[0].Categories)
	}
	plain := load(t, "x,y\n1,1\n2,1.0\n3,2\n4,2.50\n5,2.5\n", Options{Target: "y", Task: Classification})
	assert.Equal(t, []string{"1", "2", "2.50"}, plain.Encoder.Classes())
	assert.Contains(t, notesOf(plain), `the labels "2.50" and "2.5" are one, as every value is a number`)

	postcodes := loadSample(t, "postcode-label", Options{Target: "postcode"}).Encoder.Classes()
	require.Len(t, postcodes, 12)
	assert.Equal(t, "01000", postcodes[0])
}

func TestANoteOrAWarningNamesWhatMayBeMeantOtherwise(t *testing.T) {
	for _, c := range []struct{ name, target, want string }{
		{"bool-label", "y", `warning: target "y": the labels "1", "True" may mean the same`},
		{"na-label", "region", `5 rows without a target left out: 5 with "NA"; to keep such rows as a class, set data.not_missing = ["NA"]`},
		{"born", "age", "years of two digits are read as 1969 to 2068, unless data.century_start"},
		{"zip", "y", `number; if its values are codes, set data.columns.zip = "category"`},
		{"storeid", "y", `column "store_id": category, 60 values`},
		{"ymd", "y", `set data.columns.day = "date"`},
		{"leak", "y", `warning: column "copy" equals the target "y"`},
	} {
		assert.Contains(t, notesOf(loadSample(t, c.name, Options{Target: c.target})), c.want)
	}
	for want, content := range map[string]string{
		`column "a" goes one to one with the target`:                    generate("a,y", 60, func(i int) string { return []string{"0,No", "1,Yes"}[i%2] }),
		`column "a" equals the target`:                                  generate("a,y", 60, func(i int) string { return fmt.Sprintf("%d.50,%[1]d.5", i) }),
		"its name is also one of its labels":                            generate("a,y", 60, func(i int) string { return []string{"p,y", "q,n", "q,y"}[i%3] }),
		`45 of its cells are numbers, but some are not, such as "3 DR"`: generate("b,a,y", 60, func(i int) string { return fmt.Sprint(i%7, ",", i, []string{" DR", "", "", ""}[(i+1)%4], ",", i%2) }),
		"skipped 2 lines above the header":                              "Fruit\n\n" + strings.ReplaceAll(cleanTable, "kind", "y"),
		"skipped 1 empty row, the first on line 3":                      "a,y\n1,p\n,\n\n2,q\n",
	} {
		assert.Contains(t, notesOf(load(t, content, Options{Target: "y"})), want)
	}
	assert.NotContains(t, notesOf(load(t, contentOf(t, penguinsFile), Options{Target: "species"})), "warning")
}

func TestKeysSettleWhatTheNotesName(t *testing.T) {
	kept := loadSample(t, "na-label", Options{Target: "region", NotMissing: []string{"NA"}})
	assert.Equal(t, []string{"APAC", "EU", "NA"}, kept.Encoder.Classes())
	assert.Equal(t, []int{5, 5, 5}, kept.Train.ClassCounts())
	amongNumbers := load(t, "a,y\n1,NA\nNA,EU\n3,EU\n", Options{Target: "y", NotMissing: []string{"NA"}})
	assert.Contains(t, notesOf(amongNumbers), `column "a": number, 1 missing`)

	born := loadSample(t, "born", Options{Target: "age", CenturyStart: 1930})
	assert.NotContains(t, notesOf(born), "two digits")
	values, warnings, err := predicted(reloaded(t, born.Encoder), contentOf(t, "misread/born-new.csv"))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, values[1], values[0])
	assert.Greater(t, values[2], values[0])

	coded := load(t, "a,y\n1,p\n-999.0,q\n3,q\n", Options{Target: "y", Missing: []string{"-999"}})
	assert.Contains(t, notesOf(coded), `column "a": number, 1 missing`)
}

func TestAmountsAreReadAsLedgersWriteThem(t *testing.T) {
	for content, want := range map[string][]float64{
		contentOf(t, "misread/dollars.csv"):                {73065, 1200.5},
		"a,y\n\"$1,200\",p\n$950.50,q\n\"$73,065.00\",p\n": {1200, 950.5, 73065},
		"a;y\n1.200;p\n950,5;q\n73.065,00;p\n":             {1200, 950.5, 73065},
		contentOf(t, "misread/neg.csv"):                    {147, -584},
	} {
		d := load(t, content, Options{Target: "y"})
		values, _, err := predicted(reloaded(t, d.Encoder), content)
		require.NoError(t, err)
		assert.InDeltaSlice(t, want, values[:len(want)], 0.01)
		mean := 0.0
		for _, value := range values {
			mean += value / float64(len(values))
		}
		assert.InDelta(t, mean, d.Encoder.Features()[0].Center, 0.01, "the statistics are of the same numbers")
	}
	grades := load(t, generate("a,y", 60, func(i int) string { return fmt.Sprint(1+i%3, []string{"", "-"}[i%2], ",", i%5%2) }), Options{Target: "y"})
	assert.Contains(t, notesOf(grades), `column "a": category, 6 values`)
}

func TestNewRowsGiveOneRowEachOrSayWhyNot(t *testing.T) {
	e := loadSample(t, "amount", Options{Target: "y"}).Encoder
	for name, want := range map[string]struct {
		rows    int
		warning string
	}{
		"blank-new.csv":   {3, "a value is missing, where training had none missing"},
		"amount-huge.csv": {2, `a value such as "1e30" is far outside the training range of 1 to 4 in 1 row; a value is missing`},
	} {
		values, warnings, err := predicted(e, contentOf(t, "misread/"+name))
		require.NoError(t, err)
		assert.Len(t, values, want.rows)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], want.warning)
	}
	_, warnings, err := predicted(e, "amount\n1\n\n4\n")
	require.NoError(t, err)
	assert.Equal(t, []string{`skipped 1 empty row, the first on line 3; a row of missing values needs NA or "" in a cell`}, warnings)

	stray := contentOf(t, "misread/quote-new.tsv")
	for _, content := range []string{stray, strings.ReplaceAll(stray, "\t", ",")} {
		_, _, err = predicted(e, content)
		require.ErrorContains(t, err, "new: line 2: a quote opens here and closes only on line 4")
		for quoting, rows := range map[bool]int{false: 4, true: 2} {
			settled, err := e.WithSpelling(encode.Spelling{Quoting: &quoting})
			require.NoError(t, err)
			values, _, err := predicted(settled, content)
			require.NoError(t, err)
			assert.Len(t, values, rows)
		}
	}
	values, warnings, err := predicted(e, "note,amount\n\"Good, I think\nand so\",1\n\"one\ntwo\nthree\",2\n")
	require.NoError(t, err)
	assert.Len(t, values, 2)
	assert.Empty(t, warnings, "prose of several lines is no stray quote")

	const doubtful, needsQuotes = "\"a,b\nc,d\ne\",1\n", "\"f,g\",2\n"
	for _, rows := range []string{"\"Dear Al,\nthanks,\nBo\",1\nh,2\n", doubtful + needsQuotes, needsQuotes + doubtful} {
		values, warnings, err = predicted(e, "note,amount\n"+rows)
		require.NoError(t, err, rows)
		assert.Len(t, values, 2)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "a quoted cell joins lines that look like rows in 1 place")
	}
	values, warnings, err = predicted(e, "note,amount\n"+strings.Repeat("\"a,b\nc\",1\n", 1000))
	require.NoError(t, err)
	assert.Len(t, values, 1000)
	assert.Contains(t, strings.Join(warnings, "\n"), "look like rows in 1000 places")
	_, _, err = predicted(e, "note,amount\n"+doubtful+",,\nh,2,,\n")
	assert.ErrorContains(t, err, "a quote opens here", "empty cells show nothing")
}

func TestAUnitThatComesOrGoesIsAWarning(t *testing.T) {
	for _, c := range []struct{ train, content, want string }{
		{contentOf(t, "misread/pct.csv"), contentOf(t, "misread/pct-new.csv"), `a number without the unit "%" that training's had, such as "0.45", is read as if it had it in 1 row`},
		{"rate,y\n1 kg,p\n2 kg,q\n", "rate\n1 kg\n2\n", `without the unit "kg"`},
		{"rate,y\n$1,p\n$2,q\n", "rate\n€1\n", `without the unit "$"`},
		{"rate,y\n0.1,p\n2,q\n", "rate\n2%\n", "a unit that training's did not have"},
	} {
		_, warnings, err := predicted(reloaded(t, load(t, c.train, Options{Target: "y"}).Encoder), c.content)
		require.NoError(t, err)
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], c.want)
	}
	assert.Contains(t, notesOf(load(t, "rate,y\n10%,p\n0.2,q\n30%,q\n", Options{Target: "y"})), `warning: column "rate": a number without the unit "%"`)
}

func TestARefusalNamesTheRealCause(t *testing.T) {
	for content, want := range map[string]string{
		contentOf(t, "misread/marked-bad-bytes.csv"):     "line 2: not UTF-8 text",
		contentOf(t, "misread/no-header.csv"):            "there seems to be no header",
		"red,big,p\nblue,big,q\nred,small,p\n":           "there seems to be no header",
		"PK\x03\x04\x14\x00[Content_Types].xml":          "is an Excel workbook",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1":               "is an Excel workbook",
		"a,b,y\n1,2,p\n1,\"2,p\n1,2,q\n1,2,3\"\n1,2,q\n": "a quote that opens on line 3 closes only on line 5",
		"\"a,y\n1,p\n2,q\n":                              "line 1: a quote is left open",
	} {
		_, err := Load(Config{Train: file("t", content), Options: Options{Target: "y"}})
		assert.ErrorContains(t, err, want)
	}
}

func TestAColumnOfManyRepeatingValuesNamesTheEmbedding(t *testing.T) {
	const users = 3000
	content := generate("user_id,shop,user,order_id,x,y", 5*users+1, func(i int) string {
		user := i*7919%users + users*(i/(5*users))
		return fmt.Sprintf("%d,s%[1]d,%[1]d,%d,%d,%d", user, i, i%7, i%2)
	})
	notes := load(t, content, Options{Target: "y"}).Notes
	for i, name := range []string{"order_id", "shop", "user", "user_id"} {
		assert.Equal(t, name != "order_id", strings.Contains(notes[1+i], fmt.Sprintf(`set data.columns.%s = "embedding"`, name)), notes[1+i])
	}
	d := load(t, content, Options{Target: "y", Columns: map[string]string{"shop": "embedding"}})
	assert.Contains(t, d.Notes, `column "shop": embedding, 3000 values and 1 too rare to learn`)
	ids := gather(d.Train).IDs[0]
	assert.Equal(t, []int32{1, 0}, []int32{ids[users], ids[5*users]})
}
