package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A record is what testdata/generate.py wrote down of the real library.
type record struct {
	Texts   []string
	Answers map[string]struct {
		Size   int
		Prefix []int32
		IDs    [][]int32
		Words  [][]int // their lengths in bytes, without regard to added tokens
	}
}

func readRecord(t testing.TB, folder string) (r record) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, "recorded.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &r))
	require.Len(t, r.Answers, 7)
	return r
}

func load(t testing.TB, folder, name string) *Tokenizer {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder, name+".json"))
	require.NoError(t, err)
	tokenizer, err := Parse(text)
	require.NoError(t, err)
	return tokenizer
}

func encode(t testing.TB, tokenizer *Tokenizer, text string) []int32 {
	t.Helper()
	ids, err := tokenizer.Encode([]byte(text))
	require.NoError(t, err)
	return append([]int32{}, ids...)
}

func stream(t testing.TB, tokenizer *Tokenizer, text string, part int64) []int32 {
	t.Helper()
	all := []int32{}
	require.NoError(t, tokenizer.encodeParts(strings.NewReader(text), part, func(ids []int32) error {
		all = append(all, ids...)
		return nil
	}))
	return all
}

func decode(tokenizer *Tokenizer, ids []int32) string {
	var text strings.Builder
	for _, id := range ids {
		text.Write(tokenizer.Decode(id))
	}
	return text.String()
}

// wordLengths shows a word that ends in the wrong place even where no merge would cross that place.
func wordLengths(tokenizer *Tokenizer, text string) []int {
	lengths := []int{}
	tokenizer.preTokenize(func(word []byte, _ bool) { lengths = append(lengths, len(word)) })([]byte(text), true)
	return lengths
}

func checkRecord(t *testing.T, folder string) {
	r := readRecord(t, folder)
	for name, want := range r.Answers {
		t.Run(name, func(t *testing.T) {
			tokenizer := load(t, folder, name)
			assert.Equal(t, want.Size, tokenizer.Size())
			assert.Equal(t, want.Prefix, append([]int32{}, tokenizer.Prefix()...))
			for i, text := range r.Texts {
				require.Equal(t, want.Words[i], wordLengths(tokenizer, text), "%+q", text)
				require.Equal(t, want.IDs[i], encode(t, tokenizer, text), "%+q", text)
				require.Equal(t, want.IDs[i], stream(t, tokenizer, text, int64(1+i%7)), "%+q as a stream", text)
			}
		})
	}
}

func TestIDsAreThoseOfTheRealLibrary(t *testing.T) { checkRecord(t, "testdata") }

func TestEachByteIsItsOwnID(t *testing.T) {
	text, want := make([]byte, 256), make([]int32, 256)
	for b := range text {
		text[b], want[b] = byte(b), int32(b)
	}
	parsed, err := Parse(Bytes().JSON())
	require.NoError(t, err)
	for _, tokenizer := range []*Tokenizer{Bytes(), parsed} {
		assert.Equal(t, 256, tokenizer.Size())
		assert.Equal(t, want, encode(t, tokenizer, string(text)))
		assert.Equal(t, want, stream(t, tokenizer, string(text), 100))
		assert.Equal(t, string(text), decode(tokenizer, want))
		assert.Nil(t, tokenizer.Decode(256))
		assert.Nil(t, tokenizer.Decode(-1))
	}
}

func TestAByteThatIsNotUTF8AndHasNoTokenIsAnError(t *testing.T) {
	tokenizer := load(t, "testdata", "dropped")
	_, err := tokenizer.Encode([]byte("caf\xe9 and more"))
	assert.ErrorContains(t, err, "the byte 0xe9")
	assert.ErrorContains(t, tokenizer.EncodeStream(strings.NewReader("caf\xe9"), func([]int32) error { return nil }), "not UTF-8")
	assert.Equal(t, "the", decode(tokenizer, encode(t, tokenizer, "the")))
}

func TestRunsLongerThanAWordLoseNothingAndStreamAlike(t *testing.T) {
	text := "x" + strings.Repeat("語", MaxWord/3+5) + "\n" + strings.Repeat(" ", MaxWord+5) + "the end"
	for _, name := range []string{"smollm2", "llama3"} {
		tokenizer := load(t, "testdata", name)
		ids := encode(t, tokenizer, text)
		assert.Zero(t, strings.Compare(text, decode(tokenizer, ids)), name)
		assert.True(t, slices.Equal(ids, stream(t, tokenizer, text, 300_001)), name)
	}
}

// endless repeats one byte, and counts how many it has given.
type endless struct {
	b    byte
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, bytes.Repeat([]byte{e.b}, len(p))), nil
}

func TestAStreamHoldsBackABoundedPartOfAnEndlessWord(t *testing.T) {
	enough := errors.New("enough")
	for _, name := range []string{"smollm2", "llama3"} {
		text := &endless{b: 'q'}
		assert.ErrorIs(t, load(t, "testdata", name).EncodeStream(text, func([]int32) error { return enough }), enough)
		assert.LessOrEqual(t, text.read, 3*MaxWord)
	}
}

func TestAStreamReportsACutFileAndLeavesNothingBehind(t *testing.T) {
	tokenizer := load(t, "testdata", "gpt2")
	cut := io.MultiReader(strings.NewReader("the start"), iotest.ErrReader(io.ErrUnexpectedEOF))
	assert.ErrorIs(t, tokenizer.encodeParts(cut, 4, func([]int32) error { return nil }), io.ErrUnexpectedEOF)
	assert.Equal(t, "next", decode(tokenizer, encode(t, tokenizer, "next")))
}

func TestGoroutinesShareATokenizer(t *testing.T) {
	r, tokenizer := readRecord(t, "testdata"), load(t, "testdata", "llama3")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i, text := range r.Texts {
				ids, err := tokenizer.Encode([]byte(text))
				assert.NoError(t, err)
				assert.Equal(t, r.Answers["llama3"].IDs[i], append([]int32{}, ids...))
			}
		})
	}
	group.Wait()
}

func FuzzAnyBytesDecodeBackAndStreamAlike(f *testing.F) {
	f.Add("caf\xe9 \xff\xfe1\xe2\x80 '\xc5 \xf0\x9f<|end|>\x80", uint8(0))
	f.Add("It's  12345\r\n\u00a0 日本語<|begin|>", uint8(2))
	var lossless []*Tokenizer
	for _, name := range []string{"gpt2", "smollm2", "llama3"} {
		lossless = append(lossless, load(f, "testdata", name))
	}
	added, dropped := load(f, "testdata", "added"), load(f, "testdata", "dropped")
	f.Fuzz(func(t *testing.T, text string, part uint8) {
		for _, tokenizer := range lossless {
			ids := encode(t, tokenizer, text)
			require.Equal(t, text, decode(tokenizer, ids))
			require.Equal(t, ids, stream(t, tokenizer, text, int64(part)+1))
		}
		require.Equal(t, encode(t, added, text), stream(t, added, text, int64(part)+1))
		_, err := dropped.Encode([]byte(text))
		require.Equal(t, utf8.ValidString(text), err == nil)
	})
}
