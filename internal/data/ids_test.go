package data

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var ratingOptions = Options{Target: "stars", Columns: map[string]string{"user": "id", "Item": "id"}}

func TestIDsAreNumberedWithoutMerging(t *testing.T) {
	const table = "user,item,stars\n9007199254740993,ab,1\n9007199254740992,AB,2\n10,é,1\n9,e\u0301,2\n9.0,,1\n09,ab,2\n"
	d, err := Load(Config{Train: file("t", table), Validation: file("v", "user,item,stars\n11,Ab,1\nNA,ab,2\n10,ab,2\n"), Options: ratingOptions})
	require.NoError(t, err)
	assert.Equal(t, []encode.Column{
		{Name: "item", Kind: "id", IDs: []string{"AB", "ab", "é"}},
		{Name: "user", Kind: "id", IDs: []string{"9", "09", "10", "9007199254740992", "9007199254740993"}},
	}, d.Encoder.IDColumns())
	assert.Zero(t, d.Encoder.Width())
	b := gather(d.Train)
	assert.Equal(t, [][]int32{{2, 1, 3, 3, 0, 2}, {5, 4, 3, 1, 1, 2}}, b.IDs)
	assert.Equal(t, [][]int32{{0, 2, 2}, {0, 0, 3}}, gather(d.Validation).IDs)
	assert.Equal(t, []string{
		`column "item": id, 3 values, 1 missing`, `column "user": id, 5 values`,
		`warning: in validation, column "item": an ID that is missing or unseen in training, such as "Ab", counts as unknown in 1 row`,
		`warning: in validation, column "user": an ID that is missing or unseen in training, such as "11", counts as unknown in 2 rows`,
	}, d.Notes[1:])
	again, _ := evaluated(t, d.Encoder, table, nil)
	assert.Equal(t, b, again)

	_, err = d.Encoder.Encode(&b, map[string]string{"user": " 10 ", "item": "AB"})
	require.NoError(t, err)
	assert.Equal(t, [][]int32{{1}, {3}}, b.IDs)
	_, err = d.Encoder.Encode(&b, map[string]string{"user": "9.0072E+15", "item": "AB"})
	assert.ErrorContains(t, err, `("user"): "9.0072E+15" is an ID that has been rounded`)
}

func TestHeldOutRowsAddNoIDs(t *testing.T) {
	const rows = 50_000 // more than any other kind of column counts
	table := generate("user,item,x,stars", rows, func(i int) string { return fmt.Sprint(i, ",", i%7, ",", i%2, ",", i%5) })
	d, err := Load(Config{Train: file("t", table), Options: ratingOptions, ValidationFraction: 0.1})
	require.NoError(t, err)
	users, b := d.Encoder.IDColumns()[1], gather(d.Train)
	require.Len(t, users.IDs, d.Train.Len())
	for i, row := range d.Train.rows {
		require.Equal(t, fmt.Sprint(row), users.IDs[b.IDs[1][i]-1])
	}
	assert.Len(t, b.Features, d.Train.Len())
	assert.Equal(t, make([]int32, rows/10), gather(d.Validation).IDs[1])
}
